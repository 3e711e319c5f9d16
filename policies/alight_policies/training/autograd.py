"""PPO's backend in torch: for a GPU, for imitation, and for networks that the kernels lack."""

import copy
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from alight.environment import BatchStep
from alight.errors import AlightError
from alight.geometry import Array
from alight.tasks.normalising import normalised
from alight_policies.networks import Actor, OwnActor, make_actor, perceptron
from alight_policies.training.layout import Networks, UpdateParams

Losses = Callable[[Tensor], tuple[Tensor, Tensor]]
"""From indices of samples to the loss to descend, and figures to report."""
_SAMPLES_AT_ONCE = 8192  # Each keeps all its units until the gradient is known.


def check_device(name: str) -> None:
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].split(". ")[0][:120]
        raise AlightError(f"device '{name}' cannot be used: {cause}. Use --device cpu") from error


class AutogradBackend:
    def __init__(
        self, networks: Networks, device: str = "cpu", own_actor: OwnActor | None = None
    ) -> None:
        self._networks, self._device, settings = networks, device, networks.settings
        sizes, attends = [*settings.hidden, networks.outputs], settings.encoder == "attention"
        width, activation = settings.encoder_width, settings.activation
        with torch.random.fork_rng(devices=[]):
            self._actor = own_actor or make_actor(
                networks.inputs, sizes, width, attends, activation
            )
            self._critic = perceptron([networks.seen, *settings.critic_hidden, 1], 1.0, activation)
        both = nn.ModuleList([self._actor, self._critic]).to(device)
        self._parameters = [each for each in both.parameters() if each.requires_grad]
        self._weights, self._normalising = map(self._sent, (networks.weights, networks.normalising))
        nn.utils.vector_to_parameters(self._weights, self._parameters)  # They become its views.

    def actor(self) -> Actor:
        """On the CPU, with the weights that the Networks have now."""
        self._weights.copy_(torch.from_numpy(self._networks.weights))
        return self._actor if self._device == "cpu" else copy.deepcopy(self._actor).cpu()

    @torch.no_grad()
    def act(self, step: BatchStep, samples: Array) -> Array:
        self._weights.copy_(torch.from_numpy(self._networks.weights))
        observed = normalised(self._sent(step.observation), *self._normalising)
        seen = torch.cat([observed, self._sent(step.privileged)], dim=1)
        all_of_it = (
            torch.cat([seen, self._actor(observed), self._critic(seen)], dim=1).cpu().numpy()
        )
        samples[:, : seen.shape[1]] = all_of_it[:, : seen.shape[1]]
        return all_of_it[:, seen.shape[1] :]

    def learn(self, samples: Array, minibatches: Sequence[Array], params: UpdateParams) -> Array:
        table = self._sent(samples)

        def losses(chosen: Tensor) -> tuple[Tensor, Tensor]:
            batch = table[chosen]
            means, value_loss = self._forward(batch)
            actions, neg_log_prob, advantages = batch[:, self._networks.seen : -3], *batch.T[-3:-1]
            log_ratio = neg_log_prob - (actions - means).square().sum(1) / (2 * params.noise**2)
            ratio = log_ratio.exp()
            clipped = ratio.clamp(1 - params.clip, 1 + params.clip)
            gain = torch.minimum(ratio * advantages, clipped * advantages).mean()
            overshoot = (means.abs() - 1).relu().square().mean()
            figures = torch.stack([value_loss, (ratio - 1 - log_ratio).mean()])
            return value_loss + params.overshoot_cost * overshoot - gain, figures

        return self._descend(losses, minibatches, params)

    def imitate(
        self, samples: Array, targets: Array, minibatches: Sequence[Array], params: UpdateParams
    ) -> None:
        """The actor learns the `targets` actions, and the critic the returns."""
        table, wanted = self._sent(samples), self._sent(targets)

        def losses(chosen: Tensor) -> tuple[Tensor, Tensor]:
            (means, value_loss), target = self._forward(table[chosen]), wanted[chosen]
            # Where the teacher's action was clipped, any mean beyond the limit is right.
            errors = torch.where(target.abs() < 1, means - target, (1 - means * target).relu())
            return errors.square().mean() + value_loss, value_loss

        self._descend(losses, minibatches, params)

    def _sent(self, array: Array) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self._device)

    def _forward(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        """Mean actions, and the value loss."""
        values = self._critic(batch[:, : self._networks.seen])[:, 0]
        means = self._actor(batch[:, : self._networks.observed])
        return means, nn.functional.mse_loss(values, batch[:, -1])

    def _gradient(self, losses: Losses, chosen: Tensor) -> tuple[Tensor, Tensor]:
        """Of the mean loss, by all weights, and the mean figures."""
        total = told = torch.zeros((), device=self._device)
        for part in chosen.split(_SAMPLES_AT_ONCE):  # type: ignore[no-untyped-call]
            (loss, figures), share = losses(part), len(part) / len(chosen)
            slopes = torch.autograd.grad(share * loss, self._parameters, materialize_grads=True)
            total = total + torch.cat([each.ravel() for each in slopes])
            told = told + share * figures.detach()
        return total, told

    def _descend(self, losses: Losses, minibatches: Sequence[Array], params: UpdateParams) -> Array:
        """Adam's state is the moments that the compiled backend uses too."""
        networks, weights, reported = self._networks, self._weights, []
        weights.copy_(torch.from_numpy(networks.weights))
        adam, moments = torch.optim.Adam([weights], params.rate), self._sent(networks.moments)
        step = torch.tensor(networks.steps[0], dtype=torch.float64)
        adam.state[weights] = {"step": step, "exp_avg": moments[0], "exp_avg_sq": moments[1]}
        for chosen in [torch.as_tensor(each, device=self._device) for each in minibatches]:
            weights.grad, figures = self._gradient(losses, chosen)
            for own in weights.grad.tensor_split([networks.critic.first_weight]):
                own *= (params.max_grad_norm / (own.norm() + 1e-6)).clamp(max=1)
            adam.step()
            reported.append(figures)
        networks.steps += len(minibatches)
        networks.weights[:], networks.moments[:] = weights.cpu().numpy(), moments.cpu().numpy()
        return torch.stack(reported).mean(0).cpu().numpy()
