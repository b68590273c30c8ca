package cistern.internal.format;

import static cistern.internal.Errors.corrupt;
import static java.nio.charset.StandardCharsets.UTF_8;

import cistern.internal.Limits;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonPrimitive;
import com.google.gson.Strictness;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** {@code current.json}, which refers to the current manifest: SPEC.md, section 4. */
public final class Pointer {
  private static final Gson JSON = new GsonBuilder().setStrictness(Strictness.STRICT).create();
  private static final String HINTS = "range_indexes";

  /** Names within the grammar need no escapes. Every poll reads the hints, so they are terse. */
  private static final String TEMPLATE =
      """
      {
        "format": %s,
        "version": %s,
        "manifest": {"path": "%s", "length": %s, "crc32c": %s},
        "%s": {%s}
      }
      """;

  /** A range index that the manifest is likely to name. */
  public record Hint(String path, int length) {}

  private Pointer() {}

  public static byte[] encode(Reference manifest, List<Manifest.Layer> layers) {
    String hints =
        layers.stream()
            .map(layer -> "\"" + layer.writeId() + "\":" + layer.length())
            .collect(Collectors.joining(","));
    return TEMPLATE
        .formatted(
            Requirements.FORMAT_VERSION,
            Names.versionOfManifest(manifest.path()),
            manifest.path(),
            manifest.length(),
            Integer.toUnsignedLong(manifest.crc()),
            HINTS,
            hints)
        .getBytes(UTF_8);
  }

  /** Those of a pointer's hints that are within the grammar and the limits. */
  public static List<Hint> hints(byte[] bytes) {
    if (!(object(bytes).get(HINTS) instanceof JsonObject lengths)
        || lengths.size() > Limits.LAYERS) {
      return List.of();
    }
    return lengths.keySet().stream()
        .filter(id -> Names.isWriteId(id) && isNumber(lengths.get(id), Limits.METADATA_BYTES))
        .map(id -> new Hint(Names.rangeIndex(id), lengths.get(id).getAsInt()))
        .toList();
  }

  static JsonObject object(byte[] bytes) {
    JsonElement parsed;
    try {
      parsed = JSON.fromJson(new String(bytes, UTF_8), JsonElement.class);
    } catch (JsonParseException e) {
      throw corrupt("it is not JSON");
    }
    if (!(parsed instanceof JsonObject object)) {
      throw corrupt("it is not a JSON object");
    }
    return object;
  }

  public static Reference decode(byte[] bytes) {
    JsonObject pointer = object(bytes);
    Requirements.checkVersion(number(pointer, "format", Long.MAX_VALUE));
    if (!(pointer.get("manifest") instanceof JsonObject manifest)
        || !(manifest.get("path") instanceof JsonPrimitive path)) {
      throw corrupt("it has no manifest with a path");
    }
    if (number(pointer, "version", Long.MAX_VALUE) != Names.versionOfManifest(path.getAsString())) {
      throw corrupt("its version is not that of %s", path);
    }
    return new Reference(
        path.getAsString(),
        (int) number(manifest, "length", Limits.METADATA_BYTES),
        (int) number(manifest, "crc32c", 0xffff_ffffL));
  }

  static long number(JsonObject object, String member, long greatest) {
    if (!isNumber(object.get(member), greatest)) {
      throw corrupt("\"%s\" is missing, or is not a whole number in its range", member);
    }
    return object.get(member).getAsLong();
  }

  private static boolean isNumber(@Nullable JsonElement element, long greatest) {
    return element instanceof JsonPrimitive value
        && value.isNumber()
        && Names.isVersion(value.getAsString())
        && value.getAsLong() <= greatest;
  }
}
