package d2o.net;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TrustedProxiesTest {
    /** Some ranges lie inside others, both earlier and later ones. */
    private static final TrustedProxies PROXIES = new TrustedProxies(
            new AddressSet(Stream.of(
                            "10.0.0.0/24", "10.1.0.0/16", "10.0.0.0/8", "10.2.0.1", "172.16.0.0/12", "::1", "fc00::/7")
                    .map(AddressRange::parse)
                    .toList()),
            true);

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            10.0.0.1        | 1.1.1.1, 2.2.2.2                | 2.2.2.2
            10.3.0.1        | 1.1.1.1,2.2.2.2 , 10.1.0.1, ::1 | 2.2.2.2
            ::1             | 10.0.0.2, 172.31.0.1            | 10.0.0.2
            172.32.0.1      | 1.1.1.1                         | 172.32.0.1
            fd00::1         | [2001:DB8:0::1]:443             | 2001:db8::1
            fe80::1         | 1.1.1.1                         | fe80::1
            0.0.0.1         | 1.1.1.1                         | 0.0.0.1
            ::ffff:10.0.0.1 | 1.1.1.1:80                      | 1.1.1.1
            10.0.0.1        | 10.0.0.1, unknown               | unknown
            10.0.0.1        | ' , '                           | 10.0.0.1
            ''              | 1.1.1.1                         | 1.1.1.1
            """)
    void findsTheClient(String peer, String forwardedFor, String client) {
        assertThat(PROXIES.client(peer, forwardedFor)).isEqualTo(client);
    }
}
