"""Short forms of tensor names, for people to read and type."""

import hashlib
import re
from base64 import b32encode
from functools import lru_cache

LONGEST = 40  # A name up to this long is its own short form.
DIGEST = r"~[a-z2-7]{5}"

_STEM = 28  # The most characters before the digest.
_DEPTH = 12  # Scopes further out than this never fit.
_ABBREVIATIONS = {"attention": "attn", "normalization": "norm"}

# What a rewrite appends to tell the copies of a tensor apart, as in `/int8` or `/float32_2`.
_TYPE_SUFFIX = re.compile(r"(?:/(?:u?int|b?float)\d\d?(?:_\d{1,6})?){1,2}\Z", re.ASCII)
# PyTorch's exporter writes a scope as `package.Class_attribute`, and the outermost as the class.
_CLASS_PREFIX = re.compile(r"\A(?:\w+\.)+_*[A-Z][A-Za-z0-9]*_(?=.)")
_VARIABLE_READ = re.compile(r"/ReadVariableOp.*")  # TensorFlow ends the name of a weight so.
_UNSAFE = re.compile(r"[^\w.]+", re.ASCII)


@lru_cache(maxsize=1 << 14)
def short_name(name: str) -> str:
    """The telling end of a long name and a digest of it all, as in `0/attn/query~ab2cd`.

    It depends on the name alone, so it is the same in every model and every run. A type suffix
    stays after the digest, so that the copies of a tensor look alike.
    """
    base = _TYPE_SUFFIX.sub("", name)
    if len(base) <= LONGEST:
        return name
    digest = b32encode(hashlib.sha256(base.encode(errors="surrogatepass")).digest())
    return f"{_stem(_scopes(base))}~{digest[:5].decode().lower()}{name[len(base) :]}"


def _scopes(name: str) -> list[str]:
    """A converter joins the names of the operators that it fuses with `;`. The first will do."""
    path = _VARIABLE_READ.sub("", name.lstrip(";").partition(";")[0])
    for word, abbreviation in _ABBREVIATIONS.items():
        path = path.replace(word, abbreviation)
    scopes = [_CLASS_PREFIX.sub("", scope) for scope in path.split("/") if scope][-_DEPTH:]
    if len(scopes) > 2 or (len(scopes) == 2 and "." in scopes[0]):
        del scopes[0]  # The model itself.
    return [_UNSAFE.sub("_", scope) for scope in scopes] or ["_"]


def _stem(scopes: list[str]) -> str:
    """Outer scopes go first, but numbered ones last, since they tell one layer from the next."""
    index = next((place for place, scope in enumerate(scopes[:-1]) if scope.isdigit()), 0)
    # What holds a stack of layers is the same for all of them.
    scopes = [scope for scope in scopes[:index] if scope[-1].isdigit()] + scopes[index:]
    while len(scopes) > 2 and len("/".join(scopes)) > _STEM:
        plain = (place for place, scope in enumerate(scopes[:-1]) if not scope[-1].isdigit())
        del scopes[next(plain, 0)]
    return "/".join(scopes)[:_STEM].rstrip("/")
