"""A SOURCE without its password, for events, logs and recordings."""

import re
from urllib.parse import quote, unquote_to_bytes

# People type passwords unescaped, so one runs to the last @, unless that is in a proper query.
_USER = r"(?P<user>[a-z][a-z\d+.-]*://[^:/\[]*)"
_HOST_AND_QUERY = r"(?:[\w.-]+|\[[^\]]*\])(?::\d+)?/[^@]*[?&]\w+="
_LOGIN = re.compile(
    rf"(?![^/]*//(?:[^:/@]*@)?{_HOST_AND_QUERY})"
    rf"{_USER}:(?P<password>.*?)(?P<rest>@(?:{_HOST_AND_QUERY}.*|[^@]*))\Z",
    re.IGNORECASE | re.DOTALL,
)
_SECRET_FIELD = re.compile(
    r"((?:pass(?:word|wd|phrase|code)?|pwd?|psw|token|secret|auth|key|sig(?:nature)?|jwt)=)[^&]*",
    re.IGNORECASE,
)


def public_name(source: object) -> str:
    """The source as it was typed, less any password."""
    name = str(source)
    if "://" not in name:
        return name
    if login := _LOGIN.match(name.lstrip()):
        name = login["user"] + login["rest"]
    return _SECRET_FIELD.sub(r"\1", name)


def escape_password(url: str) -> str:
    """The URL with its password percent-encoded, if it was not already."""
    if login := _LOGIN.match(url):
        return (
            f"{login['user']}:{quote(unquote_to_bytes(login['password']), safe='')}{login['rest']}"
        )
    return url
