BROKER_LIBS += -llmdb
