package d2o.ruby.stock;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.Programs;
import d2o.testing.RawConnection;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(SharedServer.class)
record SocketTest(Sandbox ruby) {
    private static final String[] PAIRS = {"tcp_pair", "UNIXSocket.pair", "IO.pipe"};

    @ParameterizedTest
    @ValueSource(
            strings = {
                "$a.gets",
                "$a.read(3)",
                "$a.readpartial(9)",
                "$a.sysread(9)",
                "$a.each_line { |line| break line }",
                "$a.gets; $_",
                "$a.gets(chomp: true) + \"\\n\"",
                "$a.wait_readable.read_nonblock(9)",
                "$a.read_nonblock(9, exception: false); $a.gets",
                "IO.select([$a])[0][0].gets",
                "select([$a], [], [$a], 100)[0][0].gets",
                "IO.select([IO.pipe.tap { |ends| $held = ends }[0], $a])[0][0].gets"
            })
    void aReadParks(String read) {
        for (String pair : PAIRS) {
            ruby.eval("$a, $b = " + pair);
            assertThat(WaitingRequest.in(ruby, read).endedBy("$b.puts 'hi'"))
                    .as(pair)
                    .isEqualTo("hi\n");
            ruby.eval("[$a, $b].each(&:close)");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"tcp_pair", "UNIXSocket.pair", "IO.pipe"})
    void aWriteParksWhileThePeerLagsAndIsNotMixedWithAnother(String pair) {
        ruby.eval("$a, $b = " + pair + "; $b.write_nonblock('<')");
        WaitingRequest first = WaitingRequest.in(ruby, "$b.write('a' * 20_000_000)");
        WaitingRequest second = WaitingRequest.in(ruby, "$b.write('b' * 1_000_000)");
        assertThat(first.endedBy("$got = $a.read(21_000_001).squeeze")).isEqualTo("20000000");
        assertThat(second.value()).isEqualTo("1000000");
        assertThat(ruby.eval("$got")).isEqualTo("<ab");
    }

    @ParameterizedTest
    @ValueSource(strings = {"tcp_pair", "UNIXSocket.pair", "IO.pipe"})
    void aWaitEndsWithATimeoutACloseOrTheEndOfTheStream(String pair) {
        ruby.eval("$a, $b = " + pair);
        assertThat(ruby.eval("[$a.wait_readable(0.01), IO.select([$a], nil, nil, 0.01)]"))
                .isEqualTo("[nil, nil]");
        assertThat(ruby.eval("failure { Timeout.timeout(0.01) { $a.gets } }")).startsWith("Timeout::Error");
        assertThat(WaitingRequest.in(ruby, "$a.read").endedBy("$b.write('end'); $b.close"))
                .isEqualTo("end");

        ruby.eval("$a, $b = " + pair);
        assertThat(ruby.eval("failure { Timeout.timeout(0.05) { $b.write('a' * 20_000_000) } }"))
                .startsWith("Timeout::Error");

        ruby.eval("$a, $b = " + pair);
        assertThat(WaitingRequest.in(ruby, "failure { $a.gets }").endedBy("$a.close"))
                .isEqualTo("IOError: stream closed in another thread");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            listener                     | TCPSocket.new("localhost", $server.addr[1])
            listener                     | Socket.tcp("127.0.0.1", $server.addr[1], connect_timeout: 100)
            UNIXServer.new(scratch("s")) | UNIXSocket.new($server.path)
            UNIXServer.new(scratch("s")) | Socket.new(:UNIX, :STREAM).tap { _1.connect(Socket.sockaddr_un($server.path)) }
            """)
    void acceptAndRecvPark(String server, String client) {
        ruby.eval("$server = " + server);
        WaitingRequest accepting = WaitingRequest.in(ruby, "$peer = $server.accept; :accepted");
        assertThat(accepting.endedBy("$client = " + client)).isEqualTo("accepted");
        assertThat(WaitingRequest.in(ruby, "$client.recv(9)").endedBy("$peer.send('hi', 0)"))
                .isEqualTo("hi");
    }

    @Test
    void aUnixConnectParksWhileTheBacklogIsFull() {
        ruby.eval("$server = UNIXServer.new(scratch('s')); $clients = []");
        WaitingRequest connecting = WaitingRequest.in(ruby, "300.times { $clients << UNIXSocket.new($server.path) }");
        assertThat(connecting.endedBy("300.times { $server.accept.close }")).isEqualTo("300");
        ruby.eval("$clients.each(&:close)");
    }

    @ParameterizedTest
    @ValueSource(strings = {"$udp.recv(9)", "$udp.recvfrom(9)[0]"})
    void udpParks(String receive) {
        ruby.eval("$udp = UDPSocket.new; $udp.bind('127.0.0.1', 0)");
        assertThat(ruby.eval("failure { Timeout.timeout(0.01) { %s } }", receive))
                .startsWith("Timeout::Error");
        assertThat(WaitingRequest.in(ruby, receive)
                        .endedBy("UDPSocket.open { _1.send('hi', 0, '127.0.0.1', $udp.addr[1]) }"))
                .isEqualTo("hi");
    }

    @Test
    void aFailedConnectNamesItsCause() {
        int port = Programs.freePort();
        assertThat(ruby.eval("failure { TCPSocket.new('127.0.0.1', %d) }", port))
                .isEqualTo("Errno::ECONNREFUSED: Connection refused - connect(2) for \"127.0.0.1\" port " + port);
        assertThat(ruby.eval("failure { TCPSocket.new('127.0.0.1', 70_000) }")).contains("70000");
    }

    @Test
    void aSocketIsBinaryAndKnowsItsAddresses() {
        assertThat(ruby.eval("""
                        server = listener
                        client = TCPSocket.open("127.0.0.1", server.addr[1].to_s, "127.0.0.1", 0)
                        server.accept.tap { _1.write("é") }.close
                        [client.read.encoding, client.sync, client.peeraddr[1] == server.addr[1], client.close_on_exec?]
                        """)).isEqualTo("[#<Encoding:BINARY (ASCII-8BIT)>, true, true, true]");
    }

    @Test
    void aWaitingSocketTakesNoFurtherDescriptor() {
        assertThat(Integer.parseInt(ruby.eval("""
                        pairs = Array.new(200) { tcp_pair }
                        before = descriptors
                        pairs.each { |socket, _| task { socket.gets } }
                        (descriptors - before).tap { pairs.each { |_, peer| peer.close } }
                        """))).isLessThan(100);
    }

    @Test
    void aStreamThatItsClientAbandonsStopsWaiting() {
        ruby.serve("""
                $a, $b = tcp_pair
                $outcome = nil
                ->(_) { [200, {}, Enumerator.new { |out| out << "head"; $outcome = failure { $a.gets } }] }
                """);
        try (RawConnection client = ruby.open()) {
            assertThat(client.readHeadReply().status()).isEqualTo(200);
        }
        ruby.await("$outcome.to_s.start_with?('H2O::ClientLeft')");
    }
}
