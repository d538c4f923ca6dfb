BROKER_LIBS += -lpcre2-8
