package cistern.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.List;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/**
 * A new certificate for 127.0.0.1, which becomes the only one that this JVM trusts. S3A settles
 * what it trusts only once, so {@link MinIo} loads this class before there is any bucket.
 */
final class Tls {
  private static final String PASSWORD = "not-secret";
  private static final String KEYTOOL_ARGUMENTS =
      "-genkeypair -keyalg EC -dname CN=127.0.0.1 -ext SAN=ip:127.0.0.1 -storepass " + PASSWORD;

  static final SSLContext CONTEXT = install();

  private Tls() {}

  private static SSLContext install() {
    try {
      Path keys = newKeyStore();
      System.setProperty("javax.net.ssl.trustStore", keys.toString());
      System.setProperty("javax.net.ssl.trustStorePassword", PASSWORD);
      KeyManagerFactory server = KeyManagerFactory.getInstance("PKIX");
      server.init(
          KeyStore.getInstance(keys.toFile(), PASSWORD.toCharArray()), PASSWORD.toCharArray());
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(server.getKeyManagers(), null, null);
      SSLContext.setDefault(context);
      HttpsURLConnection.setDefaultSSLSocketFactory(context.getSocketFactory());
      return context;
    } catch (IOException | GeneralSecurityException | InterruptedException e) {
      throw new AssertionError("making a certificate", e);
    }
  }

  private static Path newKeyStore() throws IOException, InterruptedException {
    Path directory = Files.createTempDirectory("cistern-tls-");
    Path keys = directory.resolve("keys.p12");
    directory.toFile().deleteOnExit();
    keys.toFile().deleteOnExit();
    Path keytool = Path.of(System.getProperty("java.home"), "bin", "keytool");
    List<String> command =
        new ArrayList<>(List.of(keytool.toString(), "-keystore", keys.toString()));
    command.addAll(List.of(KEYTOOL_ARGUMENTS.split(" ")));
    if (new ProcessBuilder(command).start().waitFor() != 0) {
      throw new IOException("keytool failed");
    }
    return keys;
  }
}
