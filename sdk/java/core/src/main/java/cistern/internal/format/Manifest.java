package cistern.internal.format;

import static cistern.internal.Errors.corrupt;
import static cistern.internal.format.EnvelopeReader.within;
import static cistern.internal.format.EnvelopeReader.withinLong;
import static java.nio.charset.StandardCharsets.US_ASCII;

import cistern.Commit;
import cistern.Schema;
import cistern.internal.Limits;
import cistern.internal.fb.Ancestor;
import cistern.internal.fb.Stream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * One commit: SPEC.md, section 5.2.
 *
 * @param forgetVersion the latest version that forgot streams, or 0
 * @param recentWrites the {@link #crcOf} the parent's write id, then of its parent's, and so on
 */
public record Manifest(
    List<String> writerFeatures,
    String tableId,
    Commit commit,
    Schema schema,
    List<Layer> layers,
    List<Reference> ancestors,
    long rowsVersion,
    long resetVersion,
    long restoredVersion,
    long oldestVersion,
    long watermark,
    boolean held,
    Map<String, Long> streams,
    long forgetVersion,
    long written,
    List<Long> recentWrites) {
  private static final String MAGIC = "CSTM";

  /** The id under which {@code forgetVersion} is stored among the streams. */
  private static final String FORGET_ENTRY = "";

  /** A reference to a range index, with its totals. {@code rows} leaves out the dead keys. */
  public record Layer(String writeId, int length, int crc, long rows, long dead, long bytes) {
    public static Layer of(RangeIndex index, Reference stored) {
      long dead = index.files().stream().mapToLong(DataFile::dead).sum();
      long records = index.files().stream().mapToLong(DataFile::rows).sum();
      long bytes = index.files().stream().mapToLong(DataFile::size).sum();
      return new Layer(
          index.write().writeId(), stored.length(), stored.crc(), records - dead, dead, bytes);
    }

    public Reference index() {
      return new Reference(Names.rangeIndex(writeId), length, crc);
    }
  }

  public long version() {
    return commit.version();
  }

  /** The versions that the manifest of {@code version} refers to, newest first. */
  public static List<Long> ancestorsOf(long version) {
    List<Long> versions = new ArrayList<>();
    for (long older = version - 1; older > 0; older &= older - 1) {
      versions.add(older);
    }
    return versions;
  }

  public static long crcOf(String writeId) {
    byte[] bytes = writeId.getBytes(US_ASCII);
    return Integer.toUnsignedLong(Crc.of(bytes, 0, bytes.length));
  }

  /** Whether this manifest alone shows that no version after another has published a write. */
  public boolean rulesOut(String writeId, long after) {
    long between = Math.max(version() - after - 1, 0);
    return !commit.writeId().equals(writeId)
        && between <= recentWrites.size()
        && !recentWrites.subList(0, (int) between).contains(crcOf(writeId));
  }

  public byte[] encode() {
    Map<String, Long> entries = new TreeMap<>(streams);
    if (forgetVersion > 0) {
      entries.put(FORGET_ENTRY, forgetVersion);
    }
    EnvelopeWriter out = new EnvelopeWriter();
    int root =
        cistern.internal.fb.Manifest.createManifest(
            out.builder,
            out.requirements(List.of(), List.of()),
            out.string(tableId),
            version(),
            out.write(commit),
            out.schema(schema),
            out.vector(layers, out::layer),
            out.vector(
                ancestors,
                older ->
                    Ancestor.createAncestor(
                        out.builder, out.string(older.path()), older.length(), older.crc())),
            rowsVersion,
            oldestVersion,
            watermark,
            held,
            restoredVersion,
            resetVersion,
            out.vector(
                entries.entrySet(),
                stream ->
                    Stream.createStream(
                        out.builder, out.string(stream.getKey()), stream.getValue())),
            written,
            recentWrites.isEmpty()
                ? 0
                : cistern.internal.fb.Manifest.createRecentWritesVector(
                    out.builder, recentWrites.stream().mapToLong(Long::longValue).toArray()));
    return out.finish(MAGIC, root);
  }

  public static Manifest decode(byte[] bytes) {
    return EnvelopeReader.read(bytes, MAGIC, Manifest::decode);
  }

  private static Manifest decode(EnvelopeReader in, ByteBuffer buffer) {
    var table = cistern.internal.fb.Manifest.getRootAsManifest(buffer);
    List<String> writerFeatures = in.requirements(table.requirements(), List.of()).writer();
    long version = withinLong(table.version(), 1, Long.MAX_VALUE, "version");
    long rowsVersion = withinLong(table.rowsVersion(), 1, version, "rows_version");
    long watermark = withinLong(table.watermark(), 0, version, "watermark");

    List<Layer> layers = in.layers(table.layersLength(), table::layers);
    List<Reference> ancestors =
        in.vector(table.ancestorsLength(), i -> ancestor(in, table.ancestors(i)));
    if (!ancestors.stream()
        .map(older -> Names.versionOfManifest(older.path()))
        .toList()
        .equals(ancestorsOf(version))) {
      throw corrupt("its ancestors are not those of version %d", version);
    }
    Map<String, Long> streams = new TreeMap<>();
    for (Stream stream : in.vector(table.streamsLength(), table::streams)) {
      long batch = withinLong(stream.batch(), 0, Long.MAX_VALUE, "a stream's batch");
      if (streams.put(in.name(stream.idAsByteBuffer()), batch) != null) {
        throw corrupt("it has a stream twice");
      }
    }
    long forgetVersion = streams.getOrDefault(FORGET_ENTRY, 0L);
    streams.remove(FORGET_ENTRY);
    return new Manifest(
        writerFeatures,
        Names.checkTableId(in.name(table.tableIdAsByteBuffer())),
        in.commit(version, table.write()),
        in.schema(table.schema()),
        layers,
        ancestors,
        rowsVersion,
        withinLong(table.resetVersion(), 0, rowsVersion, "reset_version"),
        withinLong(table.restoredVersion(), 0, version - 1, "restored_version"),
        withinLong(table.oldestVersion(), 1, Math.max(1, watermark), "oldest_version"),
        watermark,
        table.held(),
        streams,
        withinLong(forgetVersion, 0, version, "the version that forgot streams"),
        table.written(),
        in.vector(table.recentWritesLength(), table::recentWrites));
  }

  private static Reference ancestor(EnvelopeReader in, Ancestor table) {
    return new Reference(
        in.name(table.pathAsByteBuffer()),
        within(table.length(), 0, Limits.METADATA_BYTES, "an ancestor's length"),
        (int) table.crc32c());
  }
}
