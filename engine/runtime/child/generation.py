"""Generates text from a bundle in LiteRT-LM."""

from collections.abc import Callable
from pathlib import Path


def generate(
    tick: Callable[[int], None], bundle: Path, prompt: str, tokens: int, threads: int, cache: Path
) -> str:
    """The likeliest continuation. It does without the chat template, which may be at fault."""
    import litert_lm

    backend = litert_lm.Backend.CPU(thread_count=threads)
    greedy = litert_lm.SamplerConfig(top_k=1)
    try:
        # With no folder of its own, it would leave packed weights beside the bundle.
        engine = litert_lm.Engine(str(bundle), backend, cache_dir=str(cache))
    except RuntimeError:  # Its message names a working file, and no cause.
        raise RuntimeError("it does not load on the CPU") from None
    with (
        engine,
        engine.create_session(
            apply_prompt_template=False, sampler_config=greedy, max_output_tokens=tokens
        ) as session,
    ):
        tick(0)
        session.run_prefill([prompt])
        return "".join(session.run_decode().texts)
