"""The `network` and `ppo` parts of a settings file. Importing this needs no torch."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, JsonValue, field_validator, model_validator

from alight.tasks.task import Input
from alight.util.settings import Settings, lower_keys

_MOST_LAYERS = 8
Widths = Annotated[tuple[Annotated[int, Field(ge=1, le=1024)], ...], Field(max_length=_MOST_LAYERS)]
Activation = Literal["relu", "tanh", "elu", "selu", "leaky_relu", "silu", "gelu"]


class _Part(Settings):
    elsewhere: ClassVar[Mapping[str, str]]
    """What to do about the keys of other libraries, which are given with spaces between them."""

    @classmethod
    def advice(cls, key: str) -> str | None:
        return next((way for keys, way in cls.elsewhere.items() if key in keys.split()), None)

    @model_validator(mode="before")
    @classmethod
    def _is_in_our_words(cls, values: Any) -> Any:
        for key in lower_keys(values) if isinstance(values, dict) else ():
            if advice := cls.advice(key):
                raise ValueError(f"unknown key '{key}': {advice}")
        return values

    @field_validator("activation", "encoder", "schedule", mode="before", check_fields=False)
    @classmethod
    def _is_a_word_in_any_case(cls, word: Any) -> Any:
        """Torch's spelling is taken too, as in nn.LeakyReLU."""
        if not isinstance(word, str):
            return word
        return word.lower().rpartition("nn.")[2].replace("leakyrelu", "leaky_relu")


class NetworkSettings(_Part):
    hidden: Widths = Field(default=(64, 64), description="the widths of the actor's layers")
    critic_hidden: Widths = Field(default=(64, 64), description="those of the critic's")
    activation: Activation = Field(
        default="relu", description="or tanh, elu, selu, leaky_relu, silu or gelu, which are slower"
    )
    encoder: Literal["attention", "deep_sets"] = Field(
        default="attention", description="or deep_sets: how the members of a set are pooled"
    )
    encoder_width: int = Field(default=24, ge=1, le=256, description="of each member's embedding")
    module: str | None = Field(
        default=None, description="your own actor, as in my_package.nets:Net"
    )
    options: dict[str, JsonValue] = Field(default={}, description="its keyword arguments")

    elsewhere: ClassVar[Mapping[str, str]] = {
        "net_arch pi actor_hidden_dims hidden_dims hidden_sizes fcnet_hiddens units layers": (
            "write hidden for the actor's widths, and critic_hidden for the critic's"
        ),
        "vf critic_hidden_dims": "write critic_hidden",
        "activation_fn fcnet_activation nonlinearity": "write activation",
        "class_name policy features_extractor_class": "name an actor of your own with module",
        "kwargs features_extractor_kwargs": "write options",
        "log_std_init init_noise_std init_std": "write init_noise_std, under ppo",
    }

    @field_validator("hidden", "critic_hidden", mode="before")
    @classmethod
    def _is_a_list(cls, widths: Any) -> Any:
        if not isinstance(widths, list | tuple) or len(widths) > _MOST_LAYERS:
            raise ValueError(f"give a list of at most {_MOST_LAYERS} widths, as in [64, 64]")
        return widths

    @field_validator("module")
    @classmethod
    def _names_a_class(cls, name: str | None) -> str | None:
        package, _, inner = ("a:b" if name is None else name).partition(":")
        is_named = all(each.isidentifier() for each in f"{package}.{inner}".split("."))
        if not is_named or package.endswith(".py"):
            raise ValueError(
                f"{name!r:.80} is not a Python module's name, a colon and a class's name. Write it "
                "as in my_package.nets:Net"
            )
        return name

    def used(self, inputs: Sequence[Input]) -> dict[str, Any]:
        """The settings that have an effect on a task with those inputs."""
        has_sets = any(each.members > 1 for each in inputs)
        perceptron = {"hidden", "encoder", "encoder_width"} if has_sets else {"hidden"}
        actor = {"module", "options"} if self.module else perceptron
        return self.model_dump(mode="json", include=actor | {"critic_hidden", "activation"})


class PpoSettings(_Part):
    n_envs: int = Field(default=1024, ge=1, le=1 << 14, description="robots, stepped side by side")
    n_steps: int = Field(default=32, ge=2, le=1 << 14, description="of each, between updates")
    n_epochs: int = Field(default=2, ge=1, le=100, description="passes over those steps")
    num_mini_batches: int = Field(default=16, ge=1, le=1 << 14, description="in each pass")
    learning_rate: float = Field(default=2e-3, gt=0, le=0.1, description="Adam's, at the start")
    schedule: Literal["linear", "fixed"] = Field(
        default="linear", description="or fixed; linear lowers that rate to zero over the run"
    )
    gamma: float = Field(default=0.98, ge=0, le=1, description="the discount of one step")
    gae_lambda: float = Field(default=0.9, ge=0, le=1, description="of the advantages' estimates")
    clip_range: float = Field(default=0.2, gt=0, le=1, description="of the ratio of probabilities")
    max_grad_norm: float = Field(
        default=1.0, gt=0, le=1e6, description="of the actor, and of the critic"
    )
    init_noise_std: float = Field(
        default=0.5, ge=0.01, le=2, description="exploration falls geometrically from this"
    )
    final_noise_std: float = Field(
        default=0.1, ge=0.01, le=2, description="to this, nearly as the policy will be run"
    )
    ent_coef: float | None = Field(
        default=None, ge=0, le=1, description="with a number, the noise is learned instead"
    )
    bounds_loss_coef: float = Field(
        default=0.01, ge=0, le=100, description="the cost of mean actions beyond -1 and 1"
    )

    elsewhere: ClassVar[Mapping[str, str]] = {
        "num_envs num_actors envs robots": "write n_envs",
        "num_steps_per_env num_steps horizon horizon_length rollouts": "write n_steps",
        "num_learning_epochs update_epochs mini_epochs learning_epochs epochs": "write n_epochs",
        "batch_size minibatch_size mini_batch_size": (
            "write num_mini_batches, which is n_envs * n_steps / that size"
        ),
        "num_minibatches n_minibatches mini_batches minibatches": "write num_mini_batches",
        "lr": "write learning_rate",
        "lr_schedule anneal_lr": "write schedule, which is linear or fixed",
        "discount discount_factor": "write gamma",
        "lam lambda lambda_ tau": "write gae_lambda",
        "clip_param clip_coef e_clip ratio_clip clip": "write clip_range",
        "entropy_coef entropy_coeff entropy_loss_scale": "write ent_coef",
        "grad_norm grad_clip grad_norm_clip": "write max_grad_norm",
        "log_std_init init_std": "write init_noise_std, which is the deviation and no logarithm",
        "vf_coef value_loss_coef critic_coef": (
            "the critic shares no weight with the actor, so its loss needs no factor. Remove it"
        ),
        "clip_range_vf use_clipped_value_loss clip_vloss": "values are never clipped. Remove it",
        "target_kl desired_kl kl_threshold": "only clip_range limits an update. Remove it",
        "normalize_advantage norm_adv": "advantages are always normalised. Remove it",
        "use_sde sde_sample_freq": "the noise is drawn afresh in each step. Remove it",
        "total_timesteps n_timesteps max_iterations": "give --steps or --minutes to the command",
        "seed device": "give it to the command, as an option",
        "policy policy_kwargs net_arch hidden activation": "describe the networks under network",
    }

    @property
    def rollout(self) -> int:
        """The steps of all robots between two updates."""
        return self.n_envs * self.n_steps


PARTS: dict[str, type[NetworkSettings | PpoSettings]] = {
    "network": NetworkSettings,
    "ppo": PpoSettings,
}
