package d2o.cli;

/** The values of sysexits.h, and one of the JVM's. */
final class ExitCode {
    static final int OK = 0;
    static final int OUT_OF_MEMORY = 3;
    static final int USAGE = 64;
    static final int UNAVAILABLE = 69;
    static final int SOFTWARE = 70;
    static final int NO_PERMISSION = 77;
    static final int CONFIG = 78;

    private ExitCode() {}
}
