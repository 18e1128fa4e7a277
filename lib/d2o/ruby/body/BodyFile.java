package d2o.ruby.body;

import d2o.body.FileBody;
import d2o.http.Body;
import d2o.loop.Loop;
import d2o.ruby.interop.RubyStrings;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import org.jruby.RubyString;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** The file that a body names with {@code to_path}, which can then be sent without passing through Ruby. */
public final class BodyFile {
    private BodyFile() {}

    /** Null unless there is a regular file of the declared length; {@code each} is then the way. */
    public static @Nullable Body open(ThreadContext context, IRubyObject body, long declaredLength, Loop loop) {
        if (!body.respondsTo("to_path") || !(body.callMethod(context, "to_path") instanceof RubyString name))
            return null;
        try {
            Path path = Path.of(context.runtime.getCurrentDirectory()).resolve(name.decodeString());
            if (!Files.isRegularFile(path)) return null;
            FileChannel channel = FileChannel.open(path);
            boolean used = false;
            try {
                long size = channel.size();
                // The files of /proc claim to be empty.
                used = size > 0 && (declaredLength < 0 || declaredLength == size);
                return used ? FileBody.owning(loop, channel, RubyStrings.octets(name), size) : null;
            } finally {
                if (!used) channel.close();
            }
        } catch (IOException | InvalidPathException _) {
            return null; // The body may have it open already, as with a temporary file that was unlinked.
        }
    }
}
