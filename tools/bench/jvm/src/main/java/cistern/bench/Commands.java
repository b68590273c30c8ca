package cistern.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;

/** Answers each line of standard input with a digest, so that the Go harness can time the work. */
final class Commands {
  interface Handler {
    long run(String command) throws IOException;
  }

  private Commands() {}

  static void serve(Handler handler) throws IOException {
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String command = in.readLine(); command != null; command = in.readLine()) {
      System.out.println(Long.toUnsignedString(handler.run(command)));
    }
  }
}
