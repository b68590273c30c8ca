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

/** {@code current.json}, which refers to the current manifest: SPEC.md, section 4. */
public final class Pointer {
  private static final Gson JSON =
      new GsonBuilder().setStrictness(Strictness.STRICT).setPrettyPrinting().create();

  private Pointer() {}

  public static byte[] encode(Reference manifest) {
    JsonObject reference = new JsonObject();
    reference.addProperty("path", manifest.path());
    reference.addProperty("length", manifest.length());
    reference.addProperty("crc32c", Integer.toUnsignedLong(manifest.crc()));
    JsonObject pointer = new JsonObject();
    pointer.addProperty("format", Requirements.FORMAT_VERSION);
    pointer.addProperty("version", Names.versionOfManifest(manifest.path()));
    pointer.add("manifest", reference);
    return (JSON.toJson(pointer) + "\n").getBytes(UTF_8);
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
    if (object.get(member) instanceof JsonPrimitive value
        && value.isNumber()
        && Names.isVersion(value.getAsString())
        && value.getAsLong() <= greatest) {
      return value.getAsLong();
    }
    throw corrupt("\"%s\" is missing, or is not a whole number in its range", member);
  }
}
