import pytest
from scipy import stats

from ledger.stats import exact_interval


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
@pytest.mark.parametrize("total", [1, 2, 7, 30, 1200, 2_000_000])
def test_it_is_scipys_exact_interval(total, level):
    for count in {0, 1, total // 3, total - 1, total}:
        lower = stats.beta.ppf((1 - level) / 2, count, total - count + 1) if count else 0
        upper = stats.beta.isf((1 - level) / 2, count + 1, total - count) if count < total else 1
        assert exact_interval(count, total, level) == pytest.approx((lower, upper), rel=1e-7)


def test_a_size_need_not_be_whole():
    expected = stats.beta.ppf(0.025, 0.4, 12.3), stats.beta.ppf(0.975, 1.4, 11.3)
    assert exact_interval(0.4, 11.7) == pytest.approx(expected)
