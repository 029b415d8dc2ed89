"""The limits on a model file, and the ways in which reading one can fail."""

MAX_LIST_LENGTH = 1 << 20  # The tensors or operators of a subgraph, for example.
MAX_TABLES = 1 << 22  # Tensors, operators, options, buffers and so on, all together.
MAX_INDICES = 1 << 24  # Operands, dimensions and the like, all together.
MAX_RANK = 32
MAX_TENSOR_BYTES = 1 << 36  # 64 GiB
MAX_DENSIFIED_BYTES = 1 << 30  # All sparse constants together, with their zeros written out.
MAX_ATTACHED_BYTES = 1 << 28  # The files of an appended zip, uncompressed.
# Parts of a file can be referred to many times. Counted once for each reference, they may add up
# to this many times its size, or to MIN_ALLOWANCE bytes if that is more.
MAX_AMPLIFICATION = 4
MIN_ALLOWANCE = 1 << 20


class FileError(Exception):
    """Why a file cannot be read. The reader adds its name, this verdict and this fix."""

    verdict = "is damaged"
    fix = "Download or convert it again."


class CutShortError(FileError):
    verdict = "is cut short or damaged"


class TooNewError(FileError):
    verdict = "is damaged, or newer than the installed ai-edge-litert"
    fix = "Try `pip install --upgrade ai-edge-litert`, or else download or convert it again."


class LimitError(FileError):
    verdict = "is damaged, or beyond a limit"
    fix = "Download it again, or convert a smaller model."


class UnsupportedError(FileError):
    verdict = "uses a feature that qrewrite cannot rewrite"
    fix = "Start from the float model, converted with its weights in the same file."
