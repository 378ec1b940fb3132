agent_config: null
analysis_report: false
api_key: '**********'
api_url: http://127.0.0.1:41489/v1
chat_template: null
collect_perf: false
dataset_args:
  general_fc:
    local_path: data
    subset_list:
    - dialogues
dataset_dir: /home/planted-user/.cache/modelscope/hub/datasets
dataset_hub: modelscope
datasets:
- general_fc
debug: false
dry_run: false
enable_progress_tracker: false
eval_backend: Native
eval_batch_size: 1
eval_config: null
eval_type: openai_api
evalscope_version: 1.14.1
evaluation_identity:
  benchmarks:
    general_fc:
      cache_source: null
      evaluation_version: v1.0
      fingerprint: sha256:10e66fbf967a590a0419936f697e538e1db3aea90d0d592c8ec06b27640bca7f
      review_pending: false
  schema_version: 1
generation_config:
  batch_size: 1
  extra_headers:
    X-Team: planted-key-5e1f07c2
  max_tokens: 16
  retries: 1
  retry_interval: 0
  temperature: 0.5
ignore_errors: false
judge:
  aggregation: mean
  contract:
    prompt_template: null
    score_mapping: null
    score_type: pattern
    system_prompt: null
  min_valid_judges: 1
  models: []
  position_swap: auto
  repeats: 1
  strategy: auto
limit: null
model: caller
model_args: {}
model_id: caller
model_task: text_generation
no_timestamp: true
repeats: 1
rerun_review: false
resolved_benchmarks:
  general_fc:
    aggregation: f1
    dataset_hub: modelscope
    dataset_id: data
    dataset_revision: null
    default_subset: default
    eval_split: test
    extra_params: {}
    few_shot_num: 0
    few_shot_prompt_template: null
    few_shot_random: false
    filters: null
    max_image_bytes: null
    metric_list:
    - count_finish_reason_tool_call
    - count_successful_tool_call
    - schema_accuracy
    - tool_call_f1
    name: general_fc
    primary_metric:
      aggregation: null
      dimensions: {}
      name: tool_call_f1
    prompt_template: null
    query_template: null
    sandbox_config: {}
    shuffle: false
    shuffle_choices: false
    subset_list:
    - dialogues
    system_prompt: null
    train_split: null
sandbox:
  default_config: {}
  enabled: false
  engine: docker
  manager_config: {}
  pool_size: null
sandbox_manager_config: {}
sandbox_type: docker
seed: 42
stream: null
timeout: null
use_cache: null
use_sandbox: false
work_dir: out/calls
