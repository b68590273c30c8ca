package cistern;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Like some network mounts, procfs cannot sync a directory. */
@EnabledOnOs(OS.LINUX)
class UnsyncableDirectoryTest {
  @Test
  void takesWrites(@TempDir Path directory) throws IOException {
    Store store = Store.directory(Path.of("/proc/self"));
    try (Store.Upload upload = store.create("root" + directory + "/a")) {
      upload.write(new byte[] {1}, 0, 1);
      upload.finish();
    }
    assertThat(directory.resolve("a")).hasSize(1);
  }
}
