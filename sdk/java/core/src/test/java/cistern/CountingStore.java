package cistern;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** A directory that records its requests, and whose ranged reads a test can stall or spoil. */
class CountingStore extends WatchedStore {
  volatile boolean fails;
  volatile boolean damages;

  private final List<String> requests = new ArrayList<>();
  private final Semaphore stalled = new Semaphore(0);
  private volatile CountDownLatch gate = new CountDownLatch(0);

  CountingStore(Path directory) {
    super(directory);
  }

  /** Those since the last call, each as its operation and its object's name. */
  synchronized List<String> takeRequests() {
    List<String> taken = List.copyOf(requests);
    requests.clear();
    return taken;
  }

  void stall() {
    gate = new CountDownLatch(1);
  }

  void awaitStalled(int reads) throws InterruptedException {
    if (!stalled.tryAcquire(reads, 30, TimeUnit.SECONDS)) {
      throw new AssertionError("fewer than " + reads + " reads have begun");
    }
  }

  void resume() {
    gate.countDown();
  }

  @Override
  void before(String operation, String name) throws IOException {
    synchronized (this) {
      requests.add(operation + " " + name);
    }
    if (fails) {
      throw new IOException("the store is down");
    }
  }

  @Override
  public void read(String name, long offset, byte[] into) throws IOException {
    CountDownLatch waitFor = gate;
    if (waitFor.getCount() > 0) {
      stalled.release();
      try {
        waitFor.await();
      } catch (InterruptedException e) {
        throw new InterruptedIOException();
      }
    }
    super.read(name, offset, into);
    if (damages) {
      into[into.length / 2] ^= 1;
    }
  }
}
