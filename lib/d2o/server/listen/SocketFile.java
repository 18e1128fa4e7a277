package d2o.server.listen;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import d2o.config.Attributes;
import d2o.config.Node;
import d2o.os.PrivilegedAction;
import java.io.IOException;
import java.net.ConnectException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.UserPrincipal;
import java.nio.file.attribute.UserPrincipalLookupService;
import java.util.List;

/**
 * The file of a Unix socket that we listen on.
 *
 * @param mode in octal; empty to leave it as it comes, as for {@code owner} and {@code group}
 */
public record SocketFile(Path path, String owner, String group, String mode) {
    /** {@code sun_path} has 108 bytes, and the JDK keeps two of them. */
    private static final int MAX_PATH_BYTES = 106;

    private static final int TYPE_MASK = 0xf000;
    private static final int TYPE_SOCKET = 0xc000;

    static SocketFile parse(Attributes attributes) {
        Node name = attributes.require("port");
        if (name.path().toString().getBytes(UTF_8).length > MAX_PATH_BYTES) {
            throw name.error("the path of a Unix socket may have at most " + MAX_PATH_BYTES + " bytes");
        }
        return new SocketFile(
                name.path(),
                attributes.get("owner").map(owner -> account(owner, false)).orElse(""),
                attributes.get("group").map(group -> account(group, true)).orElse(""),
                attributes.get("permission").map(SocketFile::octal).orElse(""));
    }

    public static SocketFile of(PrivilegedAction action) {
        List<String> arguments = action.arguments();
        return new SocketFile(action.path(), arguments.get(1), arguments.get(2), arguments.get(3));
    }

    PrivilegedAction privilegedAction() {
        return new PrivilegedAction(PrivilegedAction.Kind.UNIX_SOCKET, List.of(path.toString(), owner, group, mode));
    }

    /** Removes a socket that nobody listens on. Anything else at the path is left alone, and is an error. */
    public void clearStale() throws IOException {
        if (!Files.exists(path, NOFOLLOW_LINKS)) return;
        if (!isSocket()) throw new IOException("a file of that name exists, and is not a socket");
        if (isLive()) throw new IOException("another server is listening there");
        Files.delete(path);
    }

    /** The owner comes last, because in a folder such as /tmp that may then replace the file. */
    public void applyOwnerAndMode() throws IOException {
        if (!mode.isEmpty()) Files.setAttribute(path, "unix:mode", Integer.parseInt(mode, 8));
        if (!group.isEmpty()) Files.setAttribute(path, "posix:group", lookUp(group, true), NOFOLLOW_LINKS);
        if (!owner.isEmpty()) Files.setAttribute(path, "posix:owner", lookUp(owner, false), NOFOLLOW_LINKS);
    }

    private boolean isSocket() throws IOException {
        return ((int) Files.getAttribute(path, "unix:mode", NOFOLLOW_LINKS) & TYPE_MASK) == TYPE_SOCKET;
    }

    private boolean isLive() throws IOException {
        try (SocketChannel probe = SocketChannel.open(StandardProtocolFamily.UNIX)) {
            probe.configureBlocking(false);
            probe.connect(UnixDomainSocketAddress.of(path));
            return true;
        } catch (ConnectException _) {
            return false;
        }
    }

    private static UserPrincipal lookUp(String name, boolean isGroup) throws IOException {
        UserPrincipalLookupService accounts = FileSystems.getDefault().getUserPrincipalLookupService();
        return isGroup ? accounts.lookupPrincipalByGroupName(name) : accounts.lookupPrincipalByName(name);
    }

    private static String account(Node name, boolean isGroup) {
        try {
            lookUp(name.text(), isGroup);
            return name.text();
        } catch (IOException _) {
            throw name.error("there is no " + (isGroup ? "group" : "user") + " named \"" + name.text() + '"');
        }
    }

    private static String octal(Node node) {
        if (!node.text().matches("0?[0-7]{1,3}")) throw node.expected("an octal mode such as 660");
        return node.text();
    }
}
