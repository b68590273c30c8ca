package cistern.read;

import org.jspecify.annotations.Nullable;

/** A file's root, or one of its leaves or blocks. Two are equal if they are at the same place. */
abstract class Piece<T> {
  /** The leaf of a root, and the block of a root or a leaf. */
  static final int NONE = -1;

  private final OpenFile file;
  private final int leaf;
  private final int block;

  Piece(OpenFile file, int leaf, int block) {
    this.file = file;
    this.leaf = leaf;
    this.block = block;
  }

  /** Null unless it is in memory, and has been checked. */
  abstract @Nullable T kept();

  /** Reads and checks it on this thread, and keeps it if there is room. */
  abstract T read();

  final T keptOrRead() {
    T kept = kept();
    return kept != null ? kept : read();
  }

  @Override
  public final boolean equals(Object other) {
    return other instanceof Piece<?> piece
        && file == piece.file
        && leaf == piece.leaf
        && block == piece.block;
  }

  @Override
  public final int hashCode() {
    return file.hashCode() + (leaf << 16) + block;
  }
}
