"""Masks common credential formats, so that nothing derived from the log repeats them."""

from hitherto import lazy
from hitherto.lru import remembered

MASK = "[credential]"
_AT_ONCE = 20_000

# Where a value would stand, code and templates name the place to get it from. That is no secret.
_PLACEHOLDER = r"""(?-i:
      \$\{[\w.]+(?::?\?[^{}]{0,99})?\} | \$\([^()\n]{0,200}\) | \$[A-Z_][A-Z0-9_]* | \$env:\w+       # Shells
    | [$\#]?\{\{?[\w.|\[\]-]+\}\}? | %\w+% | %(?:\(\w+\))?s | <[\w.-]+>           # Templates
    | \*+ | \[credential\] | (?:YOUR|your)[_-][\w-]+ | (?:~|\.|/run/secrets)/[\w./-]+
)"""
# And code: an attribute of the settings, a name such as S3_ACCESS_KEY, a call or a subscript.
_NAME = r"[A-Za-z_]\w{0,60}"
_NAMES_A_CREDENTIAL = r"\w{0,60}(?:_(?i:key|token|secret|password|pass|pwd)|[a-z0-9](?:Key|Token|Secret|Password))"
_CODE = rf"""(?-i:
      (?:settings|config|cfg|conf|self|this|env|process|os|args|options|secrets|var|local)(?:\.{_NAME}){{1,8}}
    | (?:{_NAME}\.){{1,8}}(?:{_NAMES_A_CREDENTIAL}\w{{0,9}}|key|token|secret|password|value)
    | (?=[A-Z0-9_]+\b){_NAMES_A_CREDENTIAL}(?:_V?\d)?
    | (?:{_NAME}\.){{0,8}}(?=\w{{0,60}}[_.]|\w{{0,60}}\(\)){_NAME}[(\[]\S{{0,200}}
    | (?:{_NAME}\.){{1,8}}{_NAME}[(\[]\S{{0,200}}
)"""
_ENDS = r"""[)\]}`.!]{0,3}(?![^\s"'\\,;&])"""

# Group 1, where there is one, is context that stays. Only the first can span lines.
_FORMATS = [
    lazy.regex(pattern)
    for pattern in (
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{0,50}-----|\Z)",
        r"""(?x)\b(?:
            sk-(?=[\w-]{0,200}\d)[\w-]{20,} | [sr]k_(?:live|test)_\w{16,}       # OpenAI, Anthropic, Stripe
          | gh[pousr]_\w{30,} | github_pat_\w{30,} | glpat-[\w-]{20,}           # GitHub, GitLab
          | (?:AKIA|ASIA)[A-Z0-9]{16}\b | AIza[\w-]{35}                         # AWS, Google
          | xox[abeprs]-[\w-]{10,} | (?:hf|npm)_[A-Za-z0-9]{30,} | pypi-Ag[\w-]{50,}
          | eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]{8,}                           # JSON Web Token
          | hitherto_[0-9a-f]{64}                                               # The server's own keys
        )""",
        rf"(?x)(://[^\s:/@]{{0,100}}:) (?!{_PLACEHOLDER}@|\d+[?\#]\w+=) [^\s/@]{{1,200}}(?=@)",
        r"(\b(?:Bearer|Authorization: Basic) )(?!YOUR_)(?=[\w.~+/=-]{0,200}[\d=])[\w.~+/=-]{16,}",
        # In quotes, a value is a literal even if it reads like code.
        rf"""(?ix)(
            (?:password|passwd|secret|api[_-]?key|(?:access|secret)[_-]?key|(?:access|auth|api)[_-]?token)
            \\?["']?[ ]?[:=][ ]?+(?:\\?["']|(?!{_CODE}{_ENDS}))
        ) (?!{_PLACEHOLDER}{_ENDS}) (?=[^\s"'\\,;(]{{0,200}}\d) [^\s"'\\,;(]{{8,}}""",
    )
]
# In its usual groups, or soon after the word. Other long numbers are ids, of which one in ten has a valid check digit.
_CARD = lazy.regex(
    r"""(?ix)(?:(\bcard\b[^\d\n]{0,30}) | (?<![\w-])(?=\d{4}[ -]))
    ([2-6]\d{3}[ -]?(?:\d{4}[ -]?\d{4}[ -]?\d{4}|\d{6}[ -]?\d{5}))(?![\w-])"""
)


@remembered(64, longest=5000)
def mask(text: str) -> str:
    """`text` with each recognised credential replaced by `[credential]`."""
    text = _FORMATS[0].sub(MASK, text)
    if len(text) <= _AT_ONCE:
        return _within_lines(text)
    # A search keeps the process's other threads waiting until it ends.
    pieces, start = [], 0
    while start < len(text):
        end = text.find("\n", start + _AT_ONCE) + 1 or len(text)
        pieces.append(_within_lines(text[start:end]))
        start = end
    return "".join(pieces)


def _within_lines(text: str) -> str:
    for pattern in _FORMATS[1:]:
        text = pattern.sub(rf"\1{MASK}" if pattern.groups else MASK, text)
    return _CARD.sub(lambda card: f"{card[1] or ''}{MASK}" if _passes_luhn(card[2]) else card[0], text)


def _passes_luhn(number: str) -> bool:
    digits = [int(each) for each in reversed(number) if each.isdigit()]
    return sum(sum(divmod(digit * (1 + place % 2), 10)) for place, digit in enumerate(digits)) % 10 == 0
