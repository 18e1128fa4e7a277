package d2o.ruby.trusterd;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Curl;
import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A program under the real {@code bin/trusterd}, once it serves. */
record TrusterdProgram(Programs.Running program, int port) implements AutoCloseable {
    private static final Pattern LISTENING = Pattern.compile("listening on \\S+:(\\d+)/");

    static ProcessBuilder command(String... arguments) {
        ProcessBuilder command = Launcher.command(arguments);
        command.command().set(0, Launcher.HOME.resolve("bin/trusterd").toString());
        return command;
    }

    static Programs.Result run(String... arguments) {
        return Programs.run(command(arguments));
    }

    static TrusterdProgram start(ProcessBuilder command) {
        Programs.Running program = Programs.start(command);
        try {
            program.awaitOutput("is ready to serve requests");
            Matcher listening = LISTENING.matcher(program.stderr());
            assertThat(listening.find()).isTrue();
            return new TrusterdProgram(program, Integer.parseInt(listening.group(1)));
        } catch (AssertionError e) {
            program.close();
            throw e;
        }
    }

    String url(String target) {
        return "http://127.0.0.1:" + port + target;
    }

    Reply get(String target, String... arguments) {
        return get(Protocol.H2C, target, arguments);
    }

    Reply get(Protocol protocol, String target, String... arguments) {
        return Curl.get(protocol, protocol.scheme() + "://127.0.0.1:" + port + target, arguments);
    }

    @Override
    public void close() {
        program.close();
    }
}
