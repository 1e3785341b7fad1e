# litellm --config config.yaml --host 127.0.0.1
# The environment gives LITELLM_MASTER_KEY, the providers' keys and FITCONTEXT_TARGET (HOST:PORT).
model_list:
  - model_name: gpt
    litellm_params:
      model: openai/gpt-4o
  - model_name: claude
    litellm_params:
      model: anthropic/claude-opus-5-5
    model_info:
      fitcontext:
        budget: 16000

litellm_settings:
  callbacks: [fitcontext.adapters.litellm.hook]

callback_settings:
  fitcontext:
    budget: 12000
    agent_notice: true
