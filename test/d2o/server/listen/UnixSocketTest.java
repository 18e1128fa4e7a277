package d2o.server.listen;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.server.ProbeServer;
import d2o.testing.Curl;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class UnixSocketTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(strings = {"io_uring", "epoll", "nio"})
    void replacesAStaleSocketAndRemovesItsOwn(String backend) throws IOException {
        Path socket = folder.resolve("d2o.sock");
        ServerSocketChannel.open(StandardProtocolFamily.UNIX)
                .bind(UnixDomainSocketAddress.of(socket))
                .close();
        try (var probe = new ProbeServer("io-backend: " + backend + "\n" + config(socket, ""))) {
            assertThat(probe.server.addresses()).containsExactly(UnixDomainSocketAddress.of(socket));
            assertThat(get(Protocol.HTTP1, socket).header("remote")).isEqualTo("null");
            assertThat(get(Protocol.H2C, socket).body()).isEqualTo("default");
        }
        assertThat(socket).doesNotExist();
    }

    @Test
    void setsOwnerGroupAndMode() throws IOException {
        PosixFileAttributes mine = Files.readAttributes(folder, PosixFileAttributes.class);
        boolean root = mine.owner().getName().equals("root");
        String owner = root ? "nobody" : mine.owner().getName();
        String group = root ? "daemon" : mine.group().getName();
        Path socket = folder.resolve("d2o.sock");
        try (var _ =
                new ProbeServer(config(socket, ", owner: %s, group: %s, permission: 0660".formatted(owner, group)))) {
            PosixFileAttributes file = Files.readAttributes(socket, PosixFileAttributes.class);
            assertThat(file.owner().getName()).isEqualTo(owner);
            assertThat(file.group().getName()).isEqualTo(group);
            assertThat(PosixFilePermissions.toString(file.permissions())).isEqualTo("rw-rw----");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"io_uring", "epoll", "nio"})
    void leavesALiveServerAndOtherFilesAlone(String backend) throws IOException {
        String io = "io-backend: " + backend + "\n";
        Path socket = folder.resolve("d2o.sock");
        try (var _ = new ProbeServer(config(socket, ""))) {
            assertThatThrownBy(() -> new ProbeServer(io + config(socket, "")))
                    .hasMessageContaining("another server is listening there");
            assertThat(get(Protocol.HTTP1, socket).status()).isEqualTo(200);
        }
        Path file = Files.writeString(folder.resolve("notes"), "precious");
        assertThatThrownBy(() -> new ProbeServer(io + config(file, ""))).hasMessageContaining("is not a socket");
        assertThat(file).hasContent("precious");
        assertThatThrownBy(() -> new ProbeServer(io + config(folder.resolve("absent/d2o.sock"), "")))
                .hasMessageContaining("d2o.sock: No such file or directory");
    }

    @Test
    void refusesAPathThatWouldBeCutShort() {
        assertThatThrownBy(() -> ProbeServer.check(config(folder.resolve("x".repeat(108)), "")))
                .hasMessageContaining("at most 106 bytes");
    }

    private static String config(Path socket, String attributes) {
        return "listen: {type: unix, port: " + socket + attributes + "}\n" + ProbeServer.HOSTS;
    }

    private static Reply get(Protocol protocol, Path socket) {
        return Curl.get(protocol, "http://default/", "--unix-socket", socket.toString());
    }
}
