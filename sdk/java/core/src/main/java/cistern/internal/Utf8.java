package cistern.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Optional;

/** Strict UTF-8. Java's lenient conversions would make two different keys into one. */
public final class Utf8 {
  private Utf8() {}

  /** Refuses half a surrogate pair, naming the text as {@code what}. */
  public static byte[] encode(String text, String what) {
    int at = 0;
    while (at < text.length()) {
      int point = text.codePointAt(at);
      if (point >= Character.MIN_SURROGATE && point <= Character.MAX_SURROGATE) {
        throw Errors.invalid("%s has half of a surrogate pair, which UTF-8 cannot hold", what);
      }
      at += Character.charCount(point);
    }
    return text.getBytes(UTF_8);
  }

  public static Optional<String> decode(ByteBuffer bytes) {
    try {
      return Optional.of(UTF_8.newDecoder().decode(bytes).toString());
    } catch (CharacterCodingException e) {
      return Optional.empty();
    }
  }
}
