"""Remedies for an engine's crash, chosen by patterns in its log. The first match wins."""

from collections.abc import Sequence

# Pairs of a regular expression and a remedy.
Remedies = Sequence[tuple[str, str]]

_OUT_OF_MEMORY = r"OutOfMemoryError|(CUDA|HIP|MPS backend|error:) out of memory"
# EngineProcess reports a SIGKILL as "was killed", and multiprocessing as -9.
_OUT_OF_RAM = r"was killed|exit code:? -9\b|': -9\b|can't allocate memory|\bMemoryError|bad_alloc"

_LARGER_THAN_THE_GPUS = (
    "Spread the model over more GPUs with `engine.tensor_parallel_size`, or set "
    "`engine.quantization`."
)
# By default vLLM takes all the memory that is free, or nearly all.
_GIVE_IT_ALL = (
    "End whatever else uses the GPU, and raise `engine.gpu_memory_utilization` if it is set."
)
_LEAVE_SOME = "set `engine.gpu_memory_utilization` to 0.85 or less"
_VLLM_OUT_OF_RAM = (
    "A process was probably ended for lack of main memory, which `dmesg` would confirm. Give the "
    "job more, or run fewer engines at once. Running again resumes."
)
_WORKER_DIED = (
    r"Worker proc \S+ died unexpectedly|NCCL error|DistBackendError",
    "One of the engine's workers failed. Check its GPU with `nvidia-smi`, and set NCCL_DEBUG=INFO "
    "to learn more. Running again resumes.",
)

VLLM_STARTING: Remedies = (
    (
        r"(Free memory on device|Available memory on node) .* is less than",
        "Other processes hold the memory that it asks for. End them, choose other GPUs, or lower "
        "`engine.gpu_memory_utilization`.",
    ),
    (
        r"larger than the available KV cache",
        "The context does not fit beside the weights. Lower `engine.max_model_len`, or raise "
        f"`engine.tensor_parallel_size` for more GPUs. {_GIVE_IT_ALL}",
    ),
    (
        r"No available memory for the cache blocks",
        f"The weights leave no memory for the KV cache. {_LARGER_THAN_THE_GPUS} {_GIVE_IT_ALL}",
    ),
    (
        r"out of memory occurred when warming up",
        f"A full batch does not fit. Lower `engine.max_num_seqs`, or {_LEAVE_SOME}.",
    ),
    # Later releases of vLLM do not say whether the weights or a trial batch were too much.
    (
        _OUT_OF_MEMORY,
        f"The model does not fit in the GPU's memory. {_LARGER_THAN_THE_GPUS} If the log shows "
        "that the weights were loaded, lower `engine.max_num_seqs` instead.",
    ),
    (
        r"larger than the number of available GPUs",
        "Give it more GPUs, or lower the parallel sizes in `engine`.",
    ),
    (_OUT_OF_RAM, _VLLM_OUT_OF_RAM),
    _WORKER_DIED,
)
VLLM_ANSWERING: Remedies = (
    (
        _OUT_OF_MEMORY,
        f"A batch did not fit beside the cache. Lower `engine.max_num_seqs`, or {_LEAVE_SOME}. "
        "Running again resumes.",
    ),
    (_OUT_OF_RAM, _VLLM_OUT_OF_RAM),
    _WORKER_DIED,
    (
        r"engine core exited unexpectedly",
        "If nothing above says why, look in `dmesg` for a lack of main memory. "
        "Running again resumes.",
    ),
)
TRANSFORMERS_LOADING: Remedies = (
    (
        _OUT_OF_MEMORY,
        'The model does not fit on the device. Set `dtype = "bfloat16"`, or use the runner vllm, '
        "which can spread it over several GPUs.",
    ),
    (
        _OUT_OF_RAM,
        'The model does not fit in main memory. Give the job more, or set `dtype = "bfloat16"`.',
    ),
)
TRANSFORMERS_ANSWERING: Remedies = (
    (f"{_OUT_OF_MEMORY}|{_OUT_OF_RAM}", "To use less memory, lower `batch_size`. Then run again."),
)
