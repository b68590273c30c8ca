package cistern.read;

import cistern.internal.format.Block;
import java.lang.ref.SoftReference;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/** Where one file's checked leaves and blocks are kept. It may drop any of them at any time. */
interface Shelf {
  OpenFile.@Nullable Leaf leaf(int leaf);

  @Nullable Block block(int leaf, int block);

  void keepLeaf(int leaf, OpenFile.Leaf kept);

  /** The block must have an array of its own. */
  void keepBlock(int leaf, int block, Block kept);

  /** Only a shelf that has a budget keeps blocks, and drops one piece to make room for another. */
  boolean hasBudget();

  /**
   * A plain snapshot's, which has no budget: leaves until the JVM wants the room, and no blocks.
   */
  final class Soft implements Shelf {
    private final AtomicReferenceArray<@Nullable SoftReference<OpenFile.Leaf>> leaves;

    Soft(int leaves) {
      this.leaves = new AtomicReferenceArray<>(leaves);
    }

    @Override
    public OpenFile.@Nullable Leaf leaf(int leaf) {
      SoftReference<OpenFile.Leaf> kept = leaves.get(leaf);
      return kept == null ? null : kept.get();
    }

    @Override
    public @Nullable Block block(int leaf, int block) {
      return null;
    }

    @Override
    public void keepLeaf(int leaf, OpenFile.Leaf kept) {
      leaves.set(leaf, new SoftReference<>(kept));
    }

    @Override
    public void keepBlock(int leaf, int block, Block kept) {}

    @Override
    public boolean hasBudget() {
      return false;
    }
  }
}
