"""Masks common credential formats, so that nothing derived from the log repeats them."""

import re

MASK = "[credential]"

# Group 1, where there is one, is context that stays.
_FORMATS = [
    re.compile(pattern)
    for pattern in (
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{0,50}-----|\Z)",
        r"""(?x)\b(?:
            sk-(?=[\w-]{0,200}\d)[\w-]{20,} | [sr]k_(?:live|test)_\w{16,}       # OpenAI, Anthropic, Stripe
          | gh[pousr]_\w{30,} | github_pat_\w{30,} | glpat-[\w-]{20,}           # GitHub, GitLab
          | (?:AKIA|ASIA)[A-Z0-9]{16}\b | AIza[\w-]{35}                         # AWS, Google
          | xox[abeprs]-[\w-]{10,} | (?:hf|npm)_[A-Za-z0-9]{30,} | pypi-Ag[\w-]{50,}
          | eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]{8,}                           # JSON Web Token
        )""",
        r"(://[^\s:/@]{0,100}:)[^\s/@]{1,200}(?=@)",
        r"(\b(?:Bearer|Authorization: Basic) )(?=[\w.~+/=-]{0,200}[\d=])[\w.~+/=-]{16,}",
        r"""(?i)((?:password|passwd|secret|api[_-]?key|(?:access|secret)[_-]?key|(?:access|auth|api)[_-]?token)"""
        r"""\\?["']? ?[:=] ?\\?["']?)(?=[^\s"'\\,;(]{0,200}\d)[^\s"'\\,;(]{8,}""",
    )
]


def mask(text: str) -> str:
    """`text` with each recognised credential replaced by `[credential]`."""
    for pattern in _FORMATS:
        text = pattern.sub(rf"\1{MASK}" if pattern.groups else MASK, text)
    return text
