"""What every plant must do: signs, frames, units, rates, and stopping on silence."""

from alight.contract.checking import Check
from alight.contract.ground import check_contract, contract_room
from alight.contract.swarm import check_swarm_contract, contract_simulator

__all__ = ["Check", "check_contract", "check_swarm_contract", "contract_room", "contract_simulator"]
