# frozen_string_literal: true

describe H2O::EventStream do
  def events(&) = H2O::EventStream.open(&).then { |response| request(->(_) { response }) }

  it "answers with a stream that nothing may cache or transform" do
    response = events { _1 << "é" }
    _(response["content-type"]).must_equal "text/event-stream"
    _(response["cache-control"]).must_equal "no-cache, no-transform"
    _(response.body).must_equal "data: é\n\n"
  end

  it "writes every field" do
    body = events { _1.write("a", event: :é, id: 7, retry_after: 1.5) }.body
    _(body).must_equal "event: é\nid: 7\nretry: 1500\ndata: a\n\n"
  end

  it "keeps line breaks inside the data" do
    _(events { _1.write("a\r\n\revent: b\n") }.body).must_equal "data: a\ndata: \ndata: event: b\ndata: \n\n"
    _(events { _1 << "" << "xa\r"[1..] }.body).must_equal "data: \n\ndata: a\ndata: \n\n"
    _(events { _1.comment("a\ndata: b") }.body).must_equal ": a\n: data: b\n\n"
  end

  it "refuses a line break in a name or an id" do
    events do |stream|
      @errors = %i[event id].map { |field| _ { stream.write("a", field => "b\rdata: c") }.must_raise ArgumentError }
    end
    events { |stream| @null = _ { stream.write("a", id: "b\0") }.must_raise ArgumentError }
    _(@null.message).must_match(/the id must be one line/)
    _(@errors.last.message).must_equal 'the id must be one line, got "b\rdata: c"'
  end

  it "stops the block when the client leaves" do
    stopped = H2O::Channel.new
    response = start_request(lambda do |_env|
      H2O::EventStream.open do
        sleep
      rescue H2O::ClientLeft
        stopped << true
      end
    end)
    _(response.status).must_equal 200
    response.leave
    _(stopped.shift).must_equal true
  end
end
