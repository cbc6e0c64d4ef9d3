from .interactions import Interactions
from .vocabulary import AGENT, Role, Vocabulary, name_key

__all__ = ["AGENT", "Interactions", "Role", "Vocabulary", "name_key"]
