# frozen_string_literal: true

require "htpasswd.rb"
require "tempfile"

describe Htpasswd do
  let(:file) { Tempfile.new("users") }
  let(:app) { Htpasswd.new(file.path, "Staff") }

  before { write_users "ann:#{Htpasswd.crypt_sha1("secret")}", "bob:#{Htpasswd.crypt_md5("a:b", "salt")}" }
  after { file.close! }

  def write_users(*lines) = File.write(file.path, lines.join("\n"))

  def log_in(user, password, path = "/")
    request(app, path, headers: { "authorization" => "Basic #{["#{user}:#{password}"].pack("m0")}" })
  end

  it "asks a stranger to log in" do
    response = request(app)
    _(response.status).must_equal 401
    _(response["www-authenticate"]).must_equal 'Basic realm="Staff"'
  end

  it "passes a user on to the next handler, by name" do
    response = log_in("ann", "secret")
    _(response).must_be :declined?
    _(response.variables).must_equal("REMOTE_USER" => "ann")
  end

  it "takes a password with a colon" do
    _(log_in("bob", "a:b")).must_be :declined?
  end

  it "refuses a wrong password, and another user's" do
    _(log_in("ann", "wrong").status).must_equal 401
    _(log_in("eve", "secret").status).must_equal 401
  end

  it "sees a change to the file at once" do
    _(log_in("ann", "secret")).must_be :declined?
    write_users "ann:#{Htpasswd.crypt_sha1("another")}"
    _(log_in("ann", "secret").status).must_equal 401
  end

  %w[UTF-8 UTF-16LE UTF-16BE].each do |encoding|
    it "reads a file that Windows has saved as #{encoding}" do
      hash = Htpasswd.crypt_sha1("secret")
      File.binwrite(file.path, "\uFEFFzoë:#{hash}\r\n# staff\r\nann: #{hash} ".encode(encoding))
      _(%w[zoë ann eve].map { log_in(_1, "secret").status }).must_equal [399, 399, 401]
    end
  end

  it "hides .ht files, however their name is spelt" do
    _(log_in("ann", "secret", "/docs/%2Ehtpasswd").status).must_equal 404
  end

  it "denies a password in plain text, and keeps it out of the log" do
    write_users "ann:secret"
    response = log_in("ann", "secret")
    _(response.status).must_equal 401
    _(response.errors).must_equal [%(#{file.path}: "ann" is denied, as plain text is not a supported hash)]
  end

  it "lets nobody in when the file cannot be read" do
    app.path = "#{file.path}.missing"
    response = log_in("ann", "secret")
    _(response.status).must_equal 500
    _(response.errors.first).must_include "cannot read the password file"
  end

  it "refuses a realm that would break its header" do
    _ { Htpasswd.new(file.path, "a\r\nb") }.must_raise ArgumentError
  end

  it "sees a change to a file that was old" do
    Time.stub(:now, Time.now + 60) do
      _(log_in("bob", "a:b")).must_be :declined?
      write_users "bob:#{Htpasswd.crypt_md5("other", "salt")}"
      _(log_in("bob", "a:b").status).must_equal 401
    end
  end

  describe "with groups" do
    let(:groups) { Tempfile.new("groups") }
    let(:app) { Htpasswd.new(file.path, "Staff", group_file: groups.path, groups: %w[admin ops]) }

    before { File.write(groups.path, %(\uFEFFstaff: bob ann\r\n# admin: bob\r\nempty:\r\nOps: "c d"  ann)) }
    after { groups.close! }

    it "lets in the members of any of them, and tells the next handler a user's groups" do
      _(log_in("ann", "secret").variables).must_equal("REMOTE_USER" => "ann", "REMOTE_GROUPS" => "staff,Ops")
      _([log_in("bob", "a:b"), log_in("ann", "wrong")].map(&:status)).must_equal [403, 401]
    end

    it "takes a quoted name" do
      write_users "c d:#{Htpasswd.crypt_sha1("x")}", "c:#{Htpasswd.crypt_sha1("x")}"
      _([log_in("c d", "x"), log_in("c", "x")].map(&:status)).must_equal [399, 403]
    end

    it "sees a change at once, and lets nobody in without the file" do
      _(log_in("ann", "secret")).must_be :declined?
      File.write(groups.path, "ops: bob")
      _(log_in("ann", "secret").status).must_equal 403
      File.delete(groups.path)
      _(log_in("ann", "secret").errors.first).must_include "cannot read the group file"
    end

    it "checks its options" do
      [{ groups: "a" }, { group_file: "f", groups: [] }, { group_file: "f", groups: nil }, { group: "a" }].each do |bad|
        _ { Htpasswd.new(file.path, "Staff", bad) }.must_raise ArgumentError
      end
    end
  end
end
