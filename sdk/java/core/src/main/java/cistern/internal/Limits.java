package cistern.internal;

/** The limits of SPEC.md, section 11. */
public final class Limits {
  public static final int KEY_BYTES = 4096;
  public static final int ROW_BYTES = 64 << 20;
  public static final int COLUMNS = 4096;
  public static final int NESTING = 32;
  public static final int PARTITIONS = 100_000;
  public static final int LAYERS = 64;
  public static final int STREAMS = 256;
  public static final int STREAM_ID_BYTES = 1024;
  public static final int EDITION_BYTES = 256;
  public static final int METADATA_BYTES = 256 << 20;
  public static final int MIN_BLOCK_SIZE = 256;
  public static final int MAX_BLOCK_SIZE = 16 << 20;
  public static final int BLOCK_ROWS = 65_535;
  public static final int PIECE_BYTES = 65 << 20;

  private Limits() {}
}
