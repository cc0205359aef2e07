"""What nub knows of each provider, so that a key and a model's name are enough."""

from typing import Literal, NamedTuple

from nub_lsp.config.endpoint import ApiName


class Preset(NamedTuple):
    name: str
    base_url: str = ""
    api: ApiName = "chat"
    key_variables: tuple[str, ...] = ()
    url_variable: str = ""  # moves the provider to another address
    default_model: str = ""
    hosted: bool = True  # a service, not a server that the user runs
    tells_limits: bool = False  # a service whose list of models has their windows

    # Its dialect of Chat Completions.
    output_cap: str = "max_tokens"
    usage_option: bool = True
    effort: Literal["reasoning_effort", "reasoning", "thinking"] = "reasoning_effort"
    wants_reasoning: Literal["as_received", "always", "never"] = "as_received"


PLAN = "chatgpt"  # paid for by a ChatGPT plan, and reached only by signing in
UNKNOWN = Preset("", hosted=False)

# In the order in which nub prefers them when nothing is configured.
_ALL = (
    Preset(PLAN, "https://api.openai.com/v1", "responses", url_variable="NUB_CHATGPT_BASE_URL"),
    Preset(
        "openai",
        "https://api.openai.com/v1",
        "responses",
        key_variables=("OPENAI_API_KEY",),
        url_variable="OPENAI_BASE_URL",
        default_model="gpt-6.2-sol",
        output_cap="max_completion_tokens",
    ),
    Preset(
        "anthropic",
        "https://api.anthropic.com/v1",
        "anthropic",
        key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        url_variable="ANTHROPIC_BASE_URL",
        default_model="claude-sonnet-5-5",
        tells_limits=True,
    ),
    Preset(
        "gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        default_model="gemini-3.8-flash",
        wants_reasoning="never",
    ),
    Preset(
        "openrouter",
        "https://openrouter.ai/api/v1",
        key_variables=("OPENROUTER_API_KEY",),
        url_variable="NUB_OPENROUTER_BASE_URL",
        default_model="anthropic/claude-sonnet-5",
        tells_limits=True,
        effort="reasoning",
    ),
    Preset(
        "deepseek",
        "https://api.deepseek.com/v1",
        key_variables=("DEEPSEEK_API_KEY",),
        default_model="deepseek-v4-pro",
        effort="thinking",
        wants_reasoning="always",
    ),
    Preset(
        "mistral",
        "https://api.mistral.ai/v1",
        key_variables=("MISTRAL_API_KEY",),
        default_model="mistral-medium-latest",
        tells_limits=True,
        usage_option=False,
    ),
    Preset(
        "groq",
        "https://api.groq.com/openai/v1",
        key_variables=("GROQ_API_KEY",),
        default_model="openai/gpt-oss-120b",
        tells_limits=True,
        wants_reasoning="never",
    ),
    Preset(
        "azure",
        api="responses",
        key_variables=("AZURE_OPENAI_API_KEY",),
        url_variable="AZURE_OPENAI_ENDPOINT",
        output_cap="max_completion_tokens",
    ),
    Preset(
        "bedrock",
        "https://bedrock-runtime.REGION.amazonaws.com/openai/v1",
        "responses",
        key_variables=("AWS_BEARER_TOKEN_BEDROCK",),
        default_model="global.openai.gpt-6-sol",
        output_cap="max_completion_tokens",
    ),
    Preset("ollama", "http://127.0.0.1:11434/v1", "ollama", (), "OLLAMA_HOST", hosted=False),
    Preset("llamacpp", "http://127.0.0.1:8080/v1", url_variable="LLAMACPP_HOST", hosted=False),
    Preset("lmstudio", "http://127.0.0.1:1234/v1", url_variable="LMSTUDIO_HOST", hosted=False),
    Preset("vllm", "http://127.0.0.1:8000/v1", "chat", ("VLLM_API_KEY",), hosted=False),
)

PRESETS = {preset.name: preset for preset in _ALL}
