package d2o.cli.process;

/** The values of sysexits.h, and one of the JVM's. */
public final class ExitCode {
    public static final int OK = 0;
    public static final int OUT_OF_MEMORY = 3;
    public static final int USAGE = 64;
    public static final int UNAVAILABLE = 69;
    public static final int SOFTWARE = 70;
    static final int NO_PERMISSION = 77;
    public static final int CONFIG = 78;

    private ExitCode() {}
}
