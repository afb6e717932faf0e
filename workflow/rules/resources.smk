ENVIRONMENT = None


def requests(rule):
    return {}
