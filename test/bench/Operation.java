package bench;

/** Something that a client does to one server, over and over. */
public interface Operation {
    /** Does it once, and throws unless the answer is the right one. */
    void check();

    /** Returns how many times it was done. Throws if any of them failed. */
    long repeat(int seconds);
}
