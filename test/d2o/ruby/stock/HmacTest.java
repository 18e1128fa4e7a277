package d2o.ruby.stock;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class HmacTest {
    @AutoClose
    static final Sandbox ruby = new Sandbox();

    @Test
    void givesTheValueOfRfc4231() {
        assertThat(ruby.eval(
                        "require 'openssl'; OpenSSL::HMAC.hexdigest('SHA256', 'Jefe', 'what do ya want for nothing?')"))
                .isEqualTo("5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
    }

    /** An instance computes with JRuby's own code. */
    @Test
    void agreesWithJRubyOnEveryKindOfArgument() {
        assertThat(ruby.eval("""
                require "openssl"
                digests = ["sha1", "SHA256", "SHA384", "SHA512", "MD5", "SHA224", OpenSSL::Digest.new("sha256"), OpenSSL::Digest::SHA1.new]
                texts = ["", "k", "\\u00e9" * 200, "skip \\xff and more".b[5..]]
                digests.product(texts, texts, %i[digest hexdigest base64digest]).map do |digest, key, data, form|
                  ours, theirs = OpenSSL::HMAC.send(form, digest, key, data), OpenSSL::HMAC.new(key, digest).update(data).send(form)
                  [ours, ours.encoding] == [theirs, theirs.encoding]
                end.tally
                """)).isEqualTo("{true => 384}");
    }

    @Test
    void refusesAnUnknownDigest() {
        assertThat(
                        ruby.eval(
                                "require 'openssl'; begin; OpenSSL::HMAC.digest('SHA0', 'k', 'd'); rescue Exception; $!.message; end"))
                .contains("SHA0");
    }
}
