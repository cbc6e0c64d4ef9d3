import pytest
import torch
from torch.nn import functional as F

from uniondet_d2.runtime.winograd import WinogradConv


@pytest.mark.parametrize("size", [(1, 1), (4, 4), (7, 13), (70, 66)])
@pytest.mark.parametrize("relu", [False, True])
def test_winograd_equals_direct_convolution(size, relu):
    torch.manual_seed(0)
    images, weight, bias = torch.randn(2, 5, *size), torch.randn(3, 5, 3, 3), torch.randn(3)
    expected = F.conv2d(images, weight, bias, padding=1)
    torch.testing.assert_close(
        WinogradConv(weight, bias, relu)(images), expected.relu() if relu else expected, atol=3e-4, rtol=0
    )
