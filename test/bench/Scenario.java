package bench;

/** One measurement with its targets. To add one, put a public class into {@code scenario/}; nothing lists them. */
public interface Scenario {
    String description();

    void run(Testbed testbed, Report report) throws Exception;
}
