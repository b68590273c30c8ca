package cistern.spark;

import static cistern.internal.Errors.invalid;

import cistern.internal.Limits;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.network.util.JavaUtils;

/**
 * Parses options' text, by names in any letter case. A result is empty if the option was not given.
 */
final class OptionValues {
  private static final Pattern COLUMN =
      Pattern.compile("\\s*(?:`((?:[^`]|``)++)`|([^`,\\s](?:[^,]*[^,\\s])?))\\s*(?:,(?!$)|$)");

  private final Map<String, String> given = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

  void put(String name, String text) {
    given.put(name, text);
  }

  Optional<String> text(String name) {
    return Optional.ofNullable(given.get(name));
  }

  Optional<Boolean> flag(String name) {
    return choice(name, Map.of("true", true, "false", false));
  }

  <T> Optional<T> choice(String name, Map<String, T> choices) {
    String wanted = "one of " + String.join(", ", new TreeMap<>(choices).keySet());
    return parse(
        name, wanted, text -> Optional.ofNullable(choices.get(text.toLowerCase(Locale.ROOT))));
  }

  <T> Optional<T> parse(String name, String wanted, Function<String, Optional<T>> parser) {
    if (!given.containsKey(name)) {
      return Optional.empty();
    }
    Optional<T> value;
    try {
      value = parser.apply(given.get(name).strip());
    } catch (IllegalArgumentException e) {
      value = Optional.empty();
    }
    require(value.isPresent(), name, wanted);
    return value;
  }

  void require(boolean valid, String name, String wanted) {
    if (!valid) {
      throw invalid("the option %s must be %s, not \"%s\"", name, wanted, given.get(name));
    }
  }

  static Optional<List<String>> columns(String text) {
    List<String> names = new ArrayList<>();
    Matcher next = COLUMN.matcher(text);
    do {
      if (!next.lookingAt()) {
        return Optional.empty();
      }
      names.add(next.group(1) == null ? next.group(2) : next.group(1).replace("``", "`"));
      next.region(next.end(), text.length());
    } while (next.regionStart() < text.length());
    return Optional.of(names);
  }

  static Optional<Integer> partitions(String text) {
    return within(Long.parseLong(text), 1, Limits.PARTITIONS);
  }

  static Optional<Integer> blockSize(String text) {
    // Spark spells 16 KiB as 16k, and the command line as 16KiB.
    long bytes = JavaUtils.byteStringAsBytes(text.replaceFirst("(?i)(?<=[km])ib$", ""));
    return within(bytes, Limits.MIN_BLOCK_SIZE, Limits.MAX_BLOCK_SIZE);
  }

  private static Optional<Integer> within(long value, int least, int greatest) {
    return value < least || value > greatest ? Optional.empty() : Optional.of((int) value);
  }
}
