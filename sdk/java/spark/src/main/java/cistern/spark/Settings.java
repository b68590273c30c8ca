package cistern.spark;

import static cistern.internal.Errors.invalid;

import java.util.List;
import java.util.Locale;
import org.apache.spark.sql.internal.SQLConf;

/** The settings that steer the planner, from the session whose query is being planned. */
final class Settings {
  enum Lookups {
    AUTO,
    ALWAYS,
    NEVER
  }

  private Settings() {}

  static boolean columnar() {
    return choice("spark.cistern.columnar", List.of("true", "false")) == 0;
  }

  static Lookups lookupJoin() {
    return Lookups.values()[choice("spark.cistern.lookupJoin", List.of("auto", "always", "never"))];
  }

  /** Which of the choices a setting has. The first is the default. */
  private static int choice(String name, List<String> choices) {
    String value = SQLConf.get().getConfString(name, choices.get(0));
    int position = choices.indexOf(value.trim().toLowerCase(Locale.ROOT));
    if (position < 0) {
      throw invalid("%s must be one of %s, not \"%s\"", name, choices, value);
    }
    return position;
  }
}
