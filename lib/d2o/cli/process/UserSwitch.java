package d2o.cli.process;

import d2o.config.Scope;
import d2o.config.User;
import d2o.loop.ErrorLog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** The account that the server must switch to. */
record UserSwitch(User user) {
    /** Empty if the process already runs as it should. */
    static Optional<UserSwitch> of(Scope global) {
        return User.ofServer(global).map(UserSwitch::new);
    }

    /** Gives up root for good. */
    void become(ErrorLog log) {
        try {
            JvmFiles.keepUsableBy(user.uid());
            user.become();
        } catch (IOException e) {
            throw user.cannotSwitch(e);
        }
        for (String folder : List.of(System.getProperty("java.home"), System.getProperty("user.dir"))) {
            if (Files.isExecutable(Path.of(folder))) continue;
            log.log("warning: the user \"%s\" cannot enter %s, so scripts and requests that need files there will fail."
                            .formatted(user.name(), folder)
                    + " Move that folder to a place such as /opt, or, only to try d2o out, add the line"
                    + " \"user: root\" to the config");
        }
    }
}
