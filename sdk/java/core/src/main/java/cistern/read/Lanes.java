package cistern.read;

/** The lanes that are, modulo {@code period}, among the {@code count} from {@code first} on. */
record Lanes(int first, int count, int period) {
  static final Lanes ALL = new Lanes(0, 1, 1);

  boolean has(int lane) {
    return atOrAfter(lane) == lane;
  }

  int atOrAfter(int lane) {
    int place = Math.floorMod(lane - first, period);
    return place < count ? lane : lane + period - place;
  }
}
