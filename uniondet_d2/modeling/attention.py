"""The attention layer that DETR and SigLIP share."""

from torch import Tensor, nn
from torch.nn import functional as F


class Attention(nn.Module):
    """Multi-head attention, without a mask. Its layers have the names that `transformers` gives them.

    Args:
        width: D, the features of each token.
        heads: the number of heads, which divides the width.
    """

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.head_width = width // heads
        self.q_proj = nn.Linear(width, width)
        self.k_proj = nn.Linear(width, width)
        self.v_proj = nn.Linear(width, width)
        self.out_proj = nn.Linear(width, width)

    def forward(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Let each of Q tokens attend to K tokens.

        Args:
            query: (B, Q, D).
            key: (B, K, D).
            value: (B, K, D).

        Returns:
            (B, Q, D).
        """
        query = self._split_heads(self.q_proj(query))
        key = self._split_heads(self.k_proj(key))
        value = self._split_heads(self.v_proj(value))
        attended = F.scaled_dot_product_attention(query, key, value)
        return self.out_proj(attended.transpose(1, 2).flatten(2))

    def _split_heads(self, tokens: Tensor) -> Tensor:
        """Turn (B, K, D) into (B, heads, K, D / heads)."""
        return tokens.reshape(tokens.shape[0], -1, self.heads, self.head_width).transpose(1, 2)
