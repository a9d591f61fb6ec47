"""Bins, windows and contention, against numbers worked out by hand."""

import pytest

from aristotle.costmodel.gathering.analysis import HOT, RARE, UNIFORM
from tests.advisor.gathering.support import survey


@pytest.mark.parametrize(
    ("body", "cells"),
    [
        ("atomic_inc(h);", 1),
        ("atomic_inc(&h[bytes[i]]);", 256),
        ("atomic_inc(&h[bytes[i] >> 3]);", 32),
        ("atomic_inc(&h[(uint)keys[i] >> 26]);", 64),
        ("atomic_inc(&h[keys[i] & 1023]);", 1024),
        ("atomic_inc(&h[keys[i] % 100]);", 100),
        ("atomic_inc(&h[clamp((int)reals[i], 0, 49)]);", 50),
        ("atomic_inc(&h[min(keys[i], 19)]);", 20),
        ("atomic_inc(&h[(char)keys[i] + 128]);", 256),
        ("int b = reals[i]*9; if (b >= 0 && b < 70) atomic_inc(&h[b]);", 70),
        ("atomic_inc(&h[(bytes[i] >> 4)*16 + (keys[i] & 15)]);", 256),
        ("for (int c = 0; c < 3; c++) atomic_inc(&h[c*256 + bytes[3*i + c]]);", 768),
        ("atomic_inc(&h[get_group_id(0)*256 + bytes[i]]);", 256),
        ("atomic_inc(&h[i / 64]);", 4),
        ("atomic_inc(&h[i % 8]);", 8),
    ],
)
def test_the_index_bounds_the_bins(body, cells):
    (window,) = survey(body).windows.values()
    assert (window.cells, window.are_bins_assumed) == (cells, False)


@pytest.mark.parametrize("index", ["keys[i]", "keys[i] / 4", "(int)reals[i]", "keys[i] % m", "min(keys[i], m - 1)"])
def test_without_a_bound_the_bins_are_given_or_assumed(index):
    assumed, given = (survey(f"atomic_inc(&h[{index}]);", bins=bins).windows["h"] for bins in (None, 40))
    assert (assumed.cells, assumed.are_bins_assumed, given.cells, given.are_bins_assumed) == (256, True, 40, False)


def test_a_size_bounds_the_bins_once_it_is_given():
    window = survey("atomic_inc(&h[keys[i] % m]);", args={"m": 77}).windows["h"]
    assert (window.cells, window.are_bins_assumed) == (77, False)


@pytest.mark.parametrize(
    ("body", "updates", "packets", "flushed", "windows"),
    [
        ("atomic_inc(h);", 256, 8, 1, 1),
        ("atomic_inc(&h[get_group_id(0)]);", 256, 8, 1, 4096),
        ("atomic_inc(&h[i / 1024]);", 256, 256, 1, 1024),
        ("atomic_inc(&h[i % 8]);", 256, 32, 8, 1),
        ("if (i % 4 == 0) atomic_inc(&h[i % 16]);", 64, 32, 4, 1),
        ("for (int j = 0; j < 1000; j++) atomic_inc(&h[j % 2]);", 256_000, 8000, 2, 1),
    ],
)
def test_contention_that_follows_from_ids_is_counted(body, updates, packets, flushed, windows):
    own = survey(body)
    counted = own.contention("h", UNIFORM)
    assert (*counted.direct[:2], counted.flush.updates, counted.windows) == (updates, packets, flushed, windows)
    assert not own.kinds_of_data(["h"])


@pytest.mark.parametrize(
    ("body", "packets"),
    [
        ("atomic_add(h, keys[i]);", 8),
        ("atom_add((__global ulong *)h, 3);", 8),
        ("atom_add((__global ulong *)h, keys[i]);", 256),
        ("atomic_inc(&h[(int)get_group_id(0) / m]);", 8),
        ("atomic_inc(&h[get_group_id(0) / m]);", 256),
    ],
)
def test_a_warps_updates_are_joined_only_where_ptxas_joins_them(body, packets):
    assert survey(body, args={"m": 12}).contention("h", UNIFORM).direct.packets == packets


@pytest.mark.parametrize(("index", "spacing"), [("0", 0), ("get_group_id(0)", 1), ("get_group_id(0) / 4 * 96", 96)])
def test_the_distance_between_windows_is_counted(index, spacing):
    assert survey(f"atomic_inc(&h[{index}]);").contention("h", UNIFORM).spacing == spacing


def test_contention_that_follows_from_data_has_ends():
    own = survey("if (reals[i] > 0) atomic_inc(&h[bytes[i]]);")
    uniform, hot, rare = (own.contention("h", data) for data in (UNIFORM, HOT, RARE))
    assert list(own.kinds_of_data(["h"])) == ["uniform", "hot", "rare"]
    assert uniform.flush.updates == pytest.approx(256 * (1 - (255 / 256) ** 256), rel=0.02)
    assert uniform.direct.address_updates == pytest.approx(1, rel=0.2)
    assert (hot.flush.updates, hot.direct.address_updates, hot.local.counting_repeats) == (1, 256, 248)
    assert rare.direct.updates == pytest.approx(2.56, rel=0.2)


def test_data_that_a_whole_group_shares_is_one_hot_bin():
    assert survey("atomic_inc(&h[bytes[get_group_id(0)]]);").contention("h", UNIFORM).flush.updates == 1


@pytest.mark.parametrize("body", ["atomic_inc(&h[i]);", "if (get_local_id(0) == 0) atomic_inc(h);"])
def test_updates_that_share_no_address_in_a_group_are_not_contended(body):
    assert not survey(body).is_contended("h")
