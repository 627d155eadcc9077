"""The SHA-256 Merkle tree of RFC 6962, section 2.1: making proofs and checking them. No I/O.

The tree is cut into tiles of six levels, so a proof among a million leaves reads four of them.
A tile is the hashes of one subtree, its root first and its base last. A node with no sibling moves up unchanged,
which gives the same tree as the RFC's split at the largest power of two.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, reduce
from hashlib import sha256
from itertools import islice
from operator import itemgetter

HASH_BYTES = 32
EMPTY_ROOT = sha256(b"").digest()
TILE_HEIGHT = 6
TILE_WIDTH = 2**TILE_HEIGHT


def leaf_hash(data: bytes) -> bytes:
    return sha256(b"\0" + data).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right).digest()


def tile_over(base: Sequence[bytes]) -> bytes:
    levels = [base]
    while len(below := levels[-1]) > 1:
        levels.append([*map(node_hash, below[::2], below[1::2]), *below[len(below) & ~1 :]])
    return b"".join(map(b"".join, reversed(levels)))


def roots_at(leaves: Iterable[bytes], sizes: Collection[int]) -> dict[int, bytes]:
    """The root at each of these sizes that the leaves reach, in one pass."""
    roots = {}
    # The roots of the whole subtrees that make up the tree so far, largest first.
    subtrees: list[bytes] = []
    for size, node in enumerate(islice(leaves, max(sizes, default=0)), 1):
        for _ in range(_height_of_last_subtree(size)):
            node = node_hash(subtrees.pop(), node)
        subtrees.append(node)
        if size in sizes:
            roots[size] = reduce(lambda right, left: node_hash(left, right), reversed(subtrees))
    return roots


@cache
def siblings_in_tile(tile_bytes: int, index: int) -> Callable[[bytes], Sequence[bytes]]:
    """A function that picks from a tile the path of its base's node `index`, from the base up."""
    end, width, picks = tile_bytes // HASH_BYTES, _base_widths()[tile_bytes], []
    while width > 1:
        if index ^ 1 < width:
            start = (end - width + (index ^ 1)) * HASH_BYTES
            picks.append(slice(start, start + HASH_BYTES))
        end, width, index = end - width, (width + 1) // 2, index // 2
    return itemgetter(*picks) if len(picks) > 1 else lambda tile: [tile[pick] for pick in picks]


@cache
def _base_widths() -> dict[int, int]:
    return {len(tile_over([bytes(HASH_BYTES)] * width)): width for width in range(1, TILE_WIDTH + 1)}


def consistency_path(old_size: int, last_leaf: bytes, path: Sequence[bytes]) -> list[bytes]:
    """The proof that a larger tree extends its first `old_size` leaves, from the last of those and its path."""
    height = _height_of_last_subtree(old_size)
    subtree = last_leaf
    for sibling in path[:height]:
        subtree = node_hash(sibling, subtree)
    # When that subtree is the whole old tree, the checker has it already.
    return [*([] if old_size == 1 << height else [subtree]), *path[height:]]


def root_ending_at(leaf: bytes, index: int, size: int, path: Sequence[bytes]) -> bytes:
    """The root of a tree's leaves up to and including this one, from its path."""
    roots = _climb(leaf, index, size - 1, path)
    return roots[0] if roots else b""


def proves_inclusion(path: Sequence[bytes], leaf: bytes, index: int, size: int, root: bytes) -> bool:
    roots = _climb(leaf, index, size - 1, path) if 0 <= index < size else None
    return roots is not None and roots[1] == root


def proves_consistency(path: Sequence[bytes], old_size: int, old_root: bytes, size: int, root: bytes) -> bool:
    if not 0 < old_size <= size:
        return False
    if old_size == size:
        return not path and old_root == root
    height = _height_of_last_subtree(old_size)
    nodes = [old_root, *path] if old_size == 1 << height else path
    roots = _climb(nodes[0], (old_size - 1) >> height, (size - 1) >> height, nodes[1:]) if nodes else None
    return roots == (old_root, root)


def _height_of_last_subtree(size: int) -> int:
    return (size & -size).bit_length() - 1


def _climb(node: bytes, index: int, last: int, path: Sequence[bytes]) -> tuple[bytes, bytes] | None:
    """The roots of the tree that ends with `node`, and of the whole tree. None if the path has the wrong shape."""
    on_the_left = []
    while last:
        if index ^ 1 <= last:
            on_the_left.append(index & 1)
        index, last = index // 2, last // 2
    if len(path) != len(on_the_left) or any(len(hashed) != HASH_BYTES for hashed in (node, *path)):
        return None
    prefix = whole = node
    for sibling, is_left in zip(path, on_the_left, strict=True):
        if is_left:
            prefix, whole = node_hash(sibling, prefix), node_hash(sibling, whole)
        else:
            whole = node_hash(whole, sibling)
    return prefix, whole
