package cistern.read;

import cistern.internal.format.Block;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Policy;
import org.jspecify.annotations.Nullable;

/** One table's leaves and blocks, within a budget of heap. */
final class Cache {
  /** The objects around a piece's array, and Caffeine's entry for it, with 64-bit references. */
  private static final int ENTRY_BYTES = 384;

  private static final int MIXER = 0x9e3779b9;

  private record Place(FileShelf shelf, int leaf, int block) {
    /** A record's own multiplies by 31, so the blocks of neighbouring leaves would collide. */
    @Override
    public int hashCode() {
      return (shelf.hashCode() + (leaf << 16) + block) * MIXER;
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Place place
          && shelf == place.shelf
          && leaf == place.leaf
          && block == place.block;
    }
  }

  private final long budget;
  private final com.github.benmanes.caffeine.cache.Cache<Place, Object> pieces;
  private final Policy.Eviction<Place, Object> eviction;
  private long reserved;

  Cache(long budget) {
    this.budget = budget;
    pieces =
        Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumWeight(budget)
            .weigher((Place place, Object piece) -> heapBytes(piece) + ENTRY_BYTES)
            .build();
    eviction = pieces.policy().eviction().orElseThrow();
  }

  /** Starts a layer's part, and sets aside the bytes that the layer takes with nothing kept. */
  Room room(long fixedBytes) {
    reserve(fixedBytes);
    return new Room(fixedBytes);
  }

  synchronized long bytes() {
    return reserved + eviction.weightedSize().orElseThrow();
  }

  private static int heapBytes(Object piece) {
    return piece instanceof Block block ? block.length() : ((OpenFile.Leaf) piece).heapBytes();
  }

  /** However many files a table has, half of the budget is left for its pieces. */
  private synchronized void reserve(long bytes) {
    reserved += bytes;
    eviction.setMaximum(Math.max(budget - reserved, budget / 2));
  }

  /** One layer's part of the cache, which lasts for as long as some version holds it. */
  final class Room {
    private final long fixedBytes;
    private int holders;
    private volatile boolean vacated;

    private Room(long fixedBytes) {
      this.fixedBytes = fixedBytes;
    }

    Shelf shelf() {
      return new FileShelf(this);
    }

    synchronized void hold() {
      holders++;
    }

    /** The last release drops its pieces. Calls that are still reading the layer keep no more. */
    synchronized void release() {
      holders--;
      if (holders == 0) {
        vacated = true;
        pieces.asMap().keySet().removeIf(place -> place.shelf.room == this);
        reserve(-fixedBytes);
      }
    }
  }

  private final class FileShelf implements Shelf {
    private final Room room;

    FileShelf(Room room) {
      this.room = room;
    }

    @Override
    public OpenFile.@Nullable Leaf leaf(int leaf) {
      return (OpenFile.Leaf) find(leaf, Piece.NONE);
    }

    @Override
    public @Nullable Block block(int leaf, int block) {
      return (Block) find(leaf, block);
    }

    @Override
    public void keepLeaf(int leaf, OpenFile.Leaf kept) {
      keep(new Place(this, leaf, Piece.NONE), kept);
    }

    @Override
    public void keepBlock(int leaf, int block, Block kept) {
      keep(new Place(this, leaf, block), kept);
    }

    @Override
    public boolean hasBudget() {
      return true;
    }

    private @Nullable Object find(int leaf, int block) {
      return pieces.getIfPresent(new Place(this, leaf, block));
    }

    private void keep(Place place, Object kept) {
      if (room.vacated) {
        return;
      }
      pieces.put(place, kept);
      if (room.vacated) {
        pieces.invalidate(place);
      }
      // Left to itself, Caffeine lets 128 entries for each core wait to be weighed.
      pieces.cleanUp();
    }
  }
}
