/** What a Trusterd program says about its server: options and callbacks. */
@NullMarked
package d2o.ruby.trusterd.config;

import org.jspecify.annotations.NullMarked;
