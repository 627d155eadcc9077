"""Which of a model's arguments cannot change a score. Any other may, so it keeps two runs apart."""

import re

# How fast, where and how safely a model runs.
_OPERATIONAL = re.compile(
    r"devices?(_map(_option)?)?|gpus|(max_|micro_)?batch_size|trust_remote_code|\w+_parallel_size|[tde]p(_size)?|"
    r"tp_(degree|plan)|parallelize|use_accelerate|num_nodes|world_size|distributed_executor_backend|execution_provider|"
    r"gpu_memory_utilization|mem_fraction_static|max_(cpu_)?memory(_per_gpu)?|swap_space|cpu_offload_gb|offload_\w+|"
    r"max_num_(seqs|batched_tokens)|enforce_eager|enable_(prefix_caching|chunked_prefill)|chunked_prefill_size|"
    r"low_cpu_mem_usage|(logits|use)_cache|load_format|use_safetensors|max_lora_rank|disable_custom_all_reduce|"
    r"(cache|download)_dir|local_files_only|force_download|host|port|region(_name)?|location|project(_id)?|"
    r"organization|user|stream(ing)?|service_tier|background|(\w+_)?timeout|\w*retries|retry_\w+|max_connections|"
    r"num_concurrent|tokenized_requests|verify_certificate|ca_cert_path|http_client|aws_\w+|"
    r"write_out|verbose|log_level|disable_log_\w+"
)
_ACCESS = re.compile(
    r"(.*[_-])?(api[_-]?key|(access|secret|private|subscription)[_-]key(_id)?|secret|passw(or)?d|credentials?|"
    r"authorization|headers?|cookies?|base_url|api_base|endpoint(_url)?|proxy|proxies)|"
    r"(.*[_-])?(hf|hub|api|auth|access|bearer|session|refresh|ad)[_-]token|token|auth",
    re.IGNORECASE,
)


def is_access(name: str) -> bool:
    """Whether it holds a credential, or says where a server is."""
    return bool(_ACCESS.fullmatch(name))


def may_change_scores(name: str) -> bool:
    return not (_OPERATIONAL.fullmatch(name) or is_access(name))
