from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream.core.names import escape_password, public_name


@pytest.mark.parametrize(
    ("typed", "public"),
    [
        ("rtsp://ann:secret@cam:554/live", "rtsp://ann@cam:554/live"),
        ("RTSPS://ann:s@e/c:r?e#t@[::1]/live?ch=1", "RTSPS://ann@[::1]/live?ch=1"),
        ("rtsp://ann:123/456@cam", "rtsp://ann@cam"),
        ("rtsp://ann@lab:secret@cam/", "rtsp://ann@lab@cam/"),
        ("rtsp://cam:554/v?user=ann&password=s@c&ch=1", "rtsp://cam:554/v?user=ann&password=&ch=1"),
        ("rtsp://ann:one@cam/v?Token=t@o", "rtsp://ann@cam/v?Token="),
        ("rtsp://cam/user=ann_pwd=secret", "rtsp://cam/user=ann_pwd="),
        *((name, name) for name in ("rtsp://ann@cam:554/v", "tcp://[::1]:5601", "a:b@key=c.csv")),
    ],
)
def test_a_name_is_as_typed_less_its_password(typed, public):
    assert public_name(typed) == public


@given(st.text("ab1@/:?#&[] é", min_size=1), st.sampled_from(["cam", "cam:554/a/b?ch=1"]))
def test_any_password_is_hidden_from_people_and_legible_to_the_camera(password, place):
    typed = f"rtsp://ann:{password}@{place}"
    assert public_name(typed) == f"rtsp://ann@{place}"
    parts = urlsplit(escape_password(typed))
    assert (parts.hostname, unquote(parts.password)) == ("cam", password)
    assert escape_password(parts.geturl()) == parts.geturl()
