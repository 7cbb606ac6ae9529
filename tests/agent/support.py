"""A model that plays back replies, and keeps what it was sent."""

import pydantic_ai as ai
from pydantic_ai.models.function import FunctionModel


def call(tool, /, **arguments):
    return [ai.ToolCallPart(tool, arguments)]


class Playback(FunctionModel):
    """A reply is text, a list of parts, or an exception to raise."""

    def __init__(self, *replies):
        self.replies, self.requests, self.prompts, self.instructions, self.tools = list(replies), [], [], [], {}

        def respond(messages, info):
            self.requests.append(messages)
            said = (getattr(part, "content", None) or getattr(part, "args", "") for m in messages for part in m.parts)
            self.prompts.append("\n".join(map(str, said)))
            self.instructions.append(info.instructions)
            self.tools = {tool.name: tool for tool in info.function_tools}
            reply = self.replies.pop(0)
            if isinstance(reply, Exception):
                raise reply
            return ai.ModelResponse([ai.TextPart(reply)] if isinstance(reply, str) else reply)

        super().__init__(respond)
